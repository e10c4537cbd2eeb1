/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the live blocks that a graph for a backward pass holds. That a block was once saved does
 * not show it, since the program may keep the block and drop the graph. So a block is tied to the
 * node that its thread made last, and counts only while that lives. For an op's input this is the
 * node before the one that saves it, which the graph keeps just as long.
 */
#include "model/memory/autograd.h"

#include "analysis/core/coverage.h"
#include "analysis/core/reducer.h"
#include "analysis/memory/live.h"
#include "base/hash.h"

#define MAX_TIES (1 << 19) /* of all processes together, and as many nodes */
#define MAX_MOMENTS 1024   /* of one kind in a process */
#define MAX_SAMPLES 4096
#define NEAR (100 * TT_MICROSECOND)
#define FAR (10 * TT_MILLISECOND)

/* A node's identity is used again, so each life has a number too. */
struct node {
	uint64_t id, life;
};

/* When and where a thread saved a block, or was sampled. */
struct moment {
	uint64_t time;
	uint32_t tid, stack;
};

/* A free is not watched: the tie of a freed block is known by the time of its allocation. */
struct tie {
	uint64_t allocated;
	struct node maker, saver;
	struct moment saved;
};

struct held {
	struct tt_autograd_row row;
	struct moment saves[MAX_MOMENTS]; /* of its latest blocks */
};

struct graphs {
	struct tt_map nodes; /* the life of each, by identity */
	struct tt_map ties;  /* by the identity of the block */
	struct tt_map held;  /* by usage */
	TT_VECTOR(struct moment) samples;
	size_t sample_count; /* with those that were overwritten */
	bool saves;
};

struct totals {
	size_t nodes, ties;
	uint64_t lives;
	bool probed, overflowed;
};

TT_ANALYSIS_STATE(autograd, struct totals, totals_of);
TT_PROCESS_STATE(autograd, struct graphs, graphs_of);
TT_THREAD_STATE(autograd, struct node, last_node_of);

static bool is_alive(const struct graphs *graphs, struct node node)
{
	const uint64_t *life = tt_map_find(&graphs->nodes, node.id);

	return life && *life == node.life;
}

static struct tt_block *find_block(const struct tt_process *process, uint64_t id,
				   const struct tt_space **found)
{
	tt_map_each(const struct tt_space, space, tt_memory_spaces(process)) {
		struct tt_block *block = space->tier == TT_TIER_REQUEST
						 ? tt_pairing_live_block(&space->pairing, id)
						 : NULL;

		if (block && block->kind == TT_BLOCK_COUNTED && block->usage) {
			*found = space;
			return block;
		}
	}
	return NULL;
}

/* Past the limit, the one that was used longest ago makes room. */
static void *obtain(struct totals *totals, size_t *count, struct tt_map *map, uint64_t key,
		    size_t size)
{
	void *value = tt_map_find(map, key);

	if (value) {
		tt_map_renew(map, value);
		return value;
	}
	if (*count >= MAX_TIES && tt_map_count(map)) {
		tt_map_remove(map, tt_map_oldest(map));
		--*count;
		totals->overflowed = true;
	}
	value = tt_map_obtain(map, key, size);
	*count += !!value;
	return value;
}

/* Sets *@tie to NULL for a block that is older than the window, as weights are. */
static int obtain_tie(const struct tt_hit *hit, const struct tt_call *call, struct tie **tie)
{
	struct totals *totals = totals_of(hit->analysis);
	uint64_t id = tt_call_value(call, TT_OPERAND_ID);
	const struct tt_space *space;
	const struct tt_block *block = id ? find_block(hit->process, id, &space) : NULL;

	*tie = NULL;
	if (!block)
		return 0;
	*tie = obtain(totals, &totals->ties, &graphs_of(hit->process)->ties, id, sizeof(**tie));
	if (!*tie)
		return -ENOMEM;
	if ((*tie)->allocated != block->allocated.time)
		**tie = (struct tie){ .allocated = block->allocated.time };
	return 0;
}

static int note_node(const struct tt_hit *hit, const struct tt_call *call)
{
	uint64_t id = tt_call_value(call, TT_OPERAND_HANDLE), *life;
	struct totals *totals = totals_of(hit->analysis);
	struct graphs *graphs = graphs_of(hit->process);
	struct node *node = last_node_of(hit->thread);
	struct tie *tie;
	int result;

	if (!id)
		return 0;
	/* A node with several results is told of once for each. */
	if (node->id != id || !is_alive(graphs, *node)) {
		life = obtain(totals, &totals->nodes, &graphs->nodes, id, sizeof(*life));
		if (!life)
			return -ENOMEM;
		*node = (struct node){ id, *life = ++totals->lives };
	}
	result = obtain_tie(hit, call, &tie);
	if (tie && !is_alive(graphs, tie->maker))
		tie->maker = *node;
	return result;
}

static int note_save(const struct tt_hit *hit, const struct tt_call *call)
{
	struct graphs *graphs = graphs_of(hit->process);
	struct tie *tie;
	int result = obtain_tie(hit, call, &tie);

	if (!tie || is_alive(graphs, tie->saver))
		return result;
	graphs->saves = true;
	tie->saver = *last_node_of(hit->thread);
	tie->saved = (struct moment){ call->start, tt_map_key(hit->thread), call->stack };
	return 0;
}

static int note_release(const struct tt_hit *hit, const struct tt_call *call)
{
	struct graphs *graphs = graphs_of(hit->process);
	uint64_t *life = tt_map_find(&graphs->nodes, tt_call_value(call, TT_OPERAND_HANDLE));
	struct tie *tie = tt_map_find(&graphs->ties, tt_call_value(call, TT_OPERAND_ID));

	if (life) {
		tt_map_remove(&graphs->nodes, life);
		totals_of(hit->analysis)->nodes--;
	}
	if (tie)
		tie->saver = (struct node){ 0 };
	return 0;
}

static int exit_call(const struct tt_hit *hit, struct tt_call *call)
{
	enum tt_event event = call->known->spec.event;

	if (!tt_call_succeeded(call))
		return 0;
	if (event == TT_EVENT_AUTOGRAD_NODE)
		return note_node(hit, call);
	return event == TT_EVENT_AUTOGRAD_SAVE ? note_save(hit, call) : note_release(hit, call);
}

/* What needs mending is the call of the model, and not a line inside it. */
static uint32_t outside_model(const struct tt_stacks *stacks, uint32_t stack)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	size_t inside = tt_stacks_view(stacks, stack, frames).count;

	while (inside && frames[inside - 1].role != TT_ROLE_MODEL)
		inside--;
	return tt_stacks_caller(stacks, stack, inside) ?: stack;
}

static int put_sample(const struct tt_input *input)
{
	const struct tt_sample_item *data = input->data;
	struct graphs *graphs = graphs_of(input->process);

	if (!graphs->saves || !data->stack || data->state > TT_STATE_THROTTLED)
		return 0;
	if (tt_vector_extend(&graphs->samples, TT_MIN(graphs->sample_count + 1, MAX_SAMPLES)))
		return -ENOMEM;
	graphs->samples.items[graphs->sample_count++ % MAX_SAMPLES] =
		(struct moment){ data->time, data->tid, data->stack };
	return 0;
}

static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	totals_of(process->analysis)->probed |=
		change->known->spec.event == TT_EVENT_AUTOGRAD_SAVE &&
		change->status == TT_PROBE_STATUS_PROBED;
	return 0;
}

/* After a loss, a node may have been released unseen. */
static void forget(struct tt_process *process)
{
	struct totals *totals = totals_of(process->analysis);
	struct graphs *graphs = graphs_of(process);

	totals->nodes -= tt_map_count(&graphs->nodes);
	totals->ties -= tt_map_count(&graphs->ties);
	tt_map_clear(&graphs->nodes);
	tt_map_clear(&graphs->ties);
}

static int count_tie(struct tt_process *process, const struct tie *tie)
{
	struct graphs *graphs = graphs_of(process);
	bool saved = is_alive(graphs, tie->saver);
	const struct tt_space *space;
	const struct tt_block *block = find_block(process, tt_map_key(tie), &space);
	struct tt_live_row *live;
	struct held *held;

	if (!block || block->allocated.time != tie->allocated ||
	    !(saved || is_alive(graphs, tie->maker)))
		return 0;
	held = tt_map_obtain(&graphs->held, (uintptr_t)block->usage, sizeof(*held));
	if (!held)
		return -ENOMEM;
	held->row.saved.place = block->usage->place;
	live = tt_map_find(&block->usage->live, block->allocated.origin);
	if (live)
		live->graph_bytes += block->bytes;
	if (!saved) {
		held->row.result_bytes += block->bytes;
		return 0;
	}
	held->saves[held->row.saved.allocs % MAX_MOMENTS] = tie->saved;
	tt_live_add(process, space, block, &held->row.saved);
	return 0;
}

static int end(struct tt_process *process, enum tt_end why)
{
	struct graphs *graphs = graphs_of(process);
	int result = 0;

	(void)why;
	/* Only the blocks of the last capture are judged. */
	tt_map_each(struct held, held, &graphs->held)
		held->row.saved.all = held->row.saved.lasting = (struct tt_block_set){ 0 };
	tt_map_each(const struct tie, tie, &graphs->ties)
		if (!result && !tt_levels_paused(&process->analysis->levels))
			result = count_tie(process, tie);
	forget(process);
	return result;
}

struct election {
	struct tt_map votes; /* by call site */
	struct vote {
		double sum, most;
		uint32_t stack; /* that had the most */
	} winner;
};

static void vote(struct election *election, const struct tt_stacks *stacks, uint32_t stack,
		 double weight)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	const struct tt_frame *site = tt_stack_call_site(tt_stacks_view(stacks, stack, frames));
	struct vote *votes =
		site ? tt_map_obtain(&election->votes, tt_mix((uintptr_t)site->file, site->line),
				     sizeof(*votes))
		     : NULL;

	if (!votes)
		return;
	votes->sum += weight;
	if (weight > votes->most)
		*votes = (struct vote){ votes->sum, weight, stack };
	if (votes->sum > election->winner.sum)
		election->winner = *votes;
}

static bool computes(const struct tt_stacks *stacks, uint32_t stack)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];

	return tt_stack_find_role(tt_stacks_view(stacks, stack, frames),
				  TT_BIT(TT_ROLE_MODEL) | TT_BIT(TT_ROLE_OP));
}

/*
 * Without --stacks, the samples that lie nearest to the saves of these blocks show the line. Only
 * those in the model or in an op can: a tokenizer or a wake-up just before it may have far more.
 */
static uint32_t find_stack(const struct tt_process *process, const struct held *held)
{
	const struct moment *end = held->saves + TT_MIN(held->row.saved.allocs, MAX_MOMENTS);
	const struct tt_stacks *stacks = &process->analysis->stacks;
	struct election election = { 0 };
	bool has_stacks;

	for (const struct moment *save = held->saves; save < end; save++)
		vote(&election, stacks, save->stack, 1);
	has_stacks = election.winner.stack;
	tt_vector_each(sample, &graphs_of(process)->samples) {
		uint64_t distance = FAR;

		for (const struct moment *save = held->saves; !has_stacks && save < end; save++)
			if (save->tid == sample->tid)
				distance =
					TT_MIN(distance, TT_MAX(save->time, sample->time) -
								 TT_MIN(save->time, sample->time));
		if (distance < FAR && computes(stacks, sample->stack))
			vote(&election, stacks, outside_model(stacks, sample->stack),
			     1 / (double)(distance + NEAR));
	}
	tt_map_clear(&election.votes);
	return election.winner.stack;
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_autograd_row *a = left, *b = right;

	return TT_COMPARE(b->saved.bytes, a->saved.bytes) ?: TT_COMPARE(a->saved.pid, b->saved.pid);
}

static void report_rows(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *domain = &report->domains[TT_DOMAIN_AUTOGRAD];

	tt_map_each(const struct tt_process, process, &analysis->processes)
		tt_map_each(const struct held, held, &graphs_of(process)->held) {
			struct tt_autograd_row row = held->row;

			if (!row.saved.allocs || !tt_coverage_is_paired(process, TT_TIER_REQUEST))
				continue;
			row.saved.pid = process->pid;
			row.saved.op = "";
			row.saved.stack = tt_stacks_report(&analysis->stacks,
							   find_stack(process, held), report);
			tt_report_add(report, autograd, row);
		}
	tt_vector_sort(&report->autograd, compare_rows);
	if (!totals_of(analysis)->probed)
		tt_domain_lower(domain, TT_UNAVAILABLE,
				"no function that saves tensors for a backward pass was probed");
	if (totals_of(analysis)->overflowed)
		tt_domain_lower(domain, TT_PARTIAL,
				"graphs had too many nodes or tensors to follow");
}

static void destroy_process(struct tt_process *process)
{
	forget(process);
	tt_map_clear(&graphs_of(process)->held);
	tt_vector_clear(&graphs_of(process)->samples);
}

const struct tt_reducer tt_autograd_reducer = {
	.items[TT_ITEM_SAMPLE] = put_sample,
	.calls = { { TT_ON(AUTOGRAD_NODE) | TT_ON(AUTOGRAD_SAVE) | TT_ON(AUTOGRAD_RELEASE),
		     .exit = exit_call } },
	.probed = probed,
	.lost = forget,
	.end = end,
	.report = report_rows,
	.destroy_process = destroy_process,
};
