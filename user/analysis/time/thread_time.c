/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Each thread's own samples divide its totals. But a thread that lives for one request has few
 * samples or none, and those that have one are not typical of the rest. So when a thread ends, each
 * state in which it spent little joins one profile for its process, with or without a sample.
 *
 * The state is the analysis's and not a process's, since the time of a descendant that goes
 * unlisted still counts.
 */
#include "analysis/time/thread_time.h"

#include <stdio.h>

#include "analysis/core/reducer.h"
#include "analysis/time/sampling.h"
#include "analysis/time/slots.h"
#include "model/placeholders.h"

#define BRIEF_PERIODS 10
#define OTHERS "(others)"

_Static_assert((TT_MAX_FRAMES - 1) >> 20 == 0, "a spot has room for a stack");

struct thread {
	struct tt_time_row row; /* without its name, its slots and what samples say */
	char name[32];
	struct tt_slots slots;
	struct tt_profile profile;
	uint32_t brief_states; /* as bits: those that went to its process's profile */
};

struct group {
	uint32_t pid;
	bool exited;
	uint64_t ns[TT_STATE_COUNT];
	struct tt_map live; /* struct thread by tid */
	TT_VECTOR(struct thread) ended;
	struct thread others;  /* the sum of those without a row; its profile is the brief one */
	struct tt_map settled; /* struct tt_estimate by spot: the rest of their time, divided */
};

struct thread_time {
	struct tt_map groups; /* by the number of the process; 0 for the sum of exited ones */
	size_t live, ended, exited_groups, spots;
	bool full;
};

TT_ANALYSIS_STATE(thread_time, struct thread_time, state_of);

static uint64_t busy_ns(const uint64_t ns[TT_STATE_COUNT])
{
	uint64_t sum = 0;

	for (enum tt_time_state state = 0; state < TT_STATE_BLOCKED; state++)
		sum += ns[state];
	return sum;
}

static void add_states(uint64_t sum[TT_STATE_COUNT], const uint64_t part[TT_STATE_COUNT])
{
	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		sum[state] += part[state];
}

static void extend_row(struct tt_time_row *row, uint64_t start, uint64_t end)
{
	row->start_ns = row->end_ns ? TT_MIN(row->start_ns, start) : start;
	row->end_ns = TT_MAX(row->end_ns, end);
}

static struct group *obtain_group(const struct tt_process *process)
{
	struct group *group = tt_map_obtain(&state_of(process->analysis)->groups,
					    tt_map_key(process), sizeof(*group));

	if (group)
		group->pid = process->pid;
	return group;
}

static struct thread *obtain_thread(const struct tt_process *process, struct group *group,
				    uint32_t tid)
{
	struct thread_time *state = state_of(process->analysis);
	struct thread *thread = tt_map_find(&group->live, tid);

	if (thread)
		return thread;
	if (!tid || state->live >= TT_MAX_LIVE_THREADS)
		return &group->others;
	thread = tt_map_obtain(&group->live, tid, sizeof(*thread));
	if (!thread)
		return NULL;
	state->live++;
	thread->row = (struct tt_time_row){ .tid = tid, .threads = 1 };
	return thread;
}

uint32_t tt_trimmed_stack(const struct tt_stacks *stacks, uint32_t stack)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack view = tt_stacks_view(stacks, stack, frames);

	for (size_t i = 0; i < view.count; i++)
		if (frames[i].python || frames[i].own)
			return tt_stacks_caller(stacks, stack, i);
	return view.count ? tt_stacks_caller(stacks, stack, tt_stack_call_site(view) - frames) : 0;
}

static int spot_of(struct tt_stacks *stacks, const struct tt_sample_item *sample, const char *op,
		   union tt_spot *spot)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack stack = tt_stacks_view(stacks, sample->stack, frames);
	int name =
		*op ? tt_names_add_within(&stacks->op_names, op, strlen(op), TT_MAX_OP_NAMES) : 0;

	if (*op && !name)
		name = tt_names_add(&stacks->op_names, TT_OTHER_NAME, strlen(TT_OTHER_NAME));
	if (name < 0)
		return name;
	*spot = (union tt_spot){ .op = name,
				 .stack = sample->stack,
				 .state = sample->state,
				 .use = tt_use_of(stack, op) };
	spot->in_pool = tt_is_pool_work(stack);
	return 0;
}

/* Gives up as much of a new spot as the room that is left calls for. */
static union tt_spot fit(const struct tt_analysis *analysis, const struct tt_profile *profile,
			 union tt_spot spot)
{
	struct thread_time *state = state_of(analysis);

	for (size_t level = 1; level <= 3 && state->spots >= level * TT_MAX_SPOTS; level++) {
		if (tt_map_find(&profile->weights, spot.key))
			break;
		spot.stack = level == 1 ? tt_trimmed_stack(&analysis->stacks, spot.stack) : 0;
		spot.op = level < 3 ? spot.op : 0;
		spot.folds = 1;
		state->full |= level > 1;
	}
	return spot;
}

static int put_sample(const struct tt_input *input)
{
	const struct tt_sample_item *sample = input->data;
	struct tt_analysis *analysis = input->analysis;
	struct group *group = obtain_group(input->process);
	struct thread *thread = group ? obtain_thread(input->process, group, sample->tid) : NULL;
	union tt_spot spot;
	size_t before;
	int result;

	if (!thread || spot_of(&analysis->stacks, sample, input->text ?: "", &spot))
		return -ENOMEM;
	input->process->sampled_ns += sample->ns;
	/* A monitor runs for weeks, and shows no stack. */
	if (analysis->keeps_metrics)
		spot.stack = 0;
	before = tt_map_count(&thread->profile.weights);
	result = tt_profile_add_sample(&thread->profile, fit(analysis, &thread->profile, spot),
				       sample->ns, sample->samples);
	state_of(analysis)->spots += tt_map_count(&thread->profile.weights) - before;
	return result;
}

static void clear_thread(struct thread *thread)
{
	tt_vector_clear(&thread->slots.list);
	tt_map_clear(&thread->profile.weights);
}

static size_t shared_spots(const struct group *group)
{
	return tt_map_count(&group->others.profile.weights) + tt_map_count(&group->settled);
}

static int share_states(struct thread_time *state, struct group *group, struct thread *thread,
			uint32_t states)
{
	size_t before = shared_spots(group) + tt_map_count(&thread->profile.weights);
	int result = tt_profile_move(&group->others.profile, &thread->profile, states);

	thread->brief_states |= states;
	state->spots -= before - shared_spots(group) - tt_map_count(&thread->profile.weights);
	return result;
}

/* @thread gives up its row, and is left empty. */
static int fold_thread(struct thread_time *state, struct group *group, struct thread *thread)
{
	size_t before = shared_spots(group) + tt_map_count(&thread->profile.weights);
	int result = tt_profile_divide(&thread->profile, tt_spots_add, &group->settled);
	struct thread *others = &group->others;

	others->row.threads += thread->row.threads;
	add_states(others->row.ns, thread->row.ns);
	if (thread->row.end_ns)
		extend_row(&others->row, thread->row.start_ns, thread->row.end_ns);
	tt_vector_each(slot, &thread->slots.list)
		result = result ?: tt_slots_add(&others->slots, *slot);
	clear_thread(thread);
	state->spots += shared_spots(group) - before;
	return result;
}

/* Past the limit, the least busy of the ended threads of @group gives up its row. */
static int end_thread(const struct tt_analysis *analysis, struct group *group,
		      struct thread *thread)
{
	uint64_t brief_ns = BRIEF_PERIODS * tt_sampling_period(analysis);
	struct thread_time *state = state_of(analysis);
	struct thread *least;
	uint32_t brief = 0;
	int result;

	for (enum tt_time_state each = 0; each < TT_STATE_COUNT; each++)
		brief |= thread->row.ns[each] < brief_ns ? TT_BIT(each) : 0;
	thread->row.exited = true;
	if (share_states(state, group, thread, brief) || tt_vector_push(&group->ended, *thread))
		return -ENOMEM;
	tt_map_remove(&group->live, thread);
	state->live--;
	if (state->ended < TT_MAX_EXITED_THREADS && !analysis->keeps_metrics) {
		state->ended++;
		return 0;
	}
	least = tt_vector_last(&group->ended);
	tt_vector_each(other, &group->ended)
		if (busy_ns(other->row.ns) < busy_ns(least->row.ns))
			least = other;
	result = fold_thread(state, group, least);
	*least = group->ended.items[--group->ended.count];
	return result;
}

static bool adds_up(const struct tt_thread_time_item *item)
{
	unsigned __int128 sum = 0;

	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		sum += item->ns[state];
	return item->start <= item->end && sum == item->end - item->start;
}

static int put_thread_time(const struct tt_input *input)
{
	const struct tt_thread_time_item *item = input->data;
	struct tt_time_slot slice = { .start_ns = item->start, .end_ns = item->end };
	uint64_t from = tt_sampling_start(input->analysis);
	struct thread *thread;
	struct group *group;

	if (!adds_up(item))
		return -EBADMSG;
	group = obtain_group(input->process);
	thread = group ? obtain_thread(input->process, group, item->tid) : NULL;
	if (!thread)
		return -ENOMEM;
	/* A flight recording may begin in the middle of a slice. No instant counts twice. */
	memcpy(slice.ns, item->ns, sizeof(slice.ns));
	from = TT_MAX(from, thread->row.tid ? thread->row.end_ns : 0);
	if (slice.start_ns < from)
		tt_slot_split(&slice, from);
	if (slice.start_ns < slice.end_ns)
		extend_row(&thread->row, slice.start_ns, slice.end_ns);
	add_states(thread->row.ns, slice.ns);
	add_states(thread->profile.ns, slice.ns);
	add_states(group->ns, slice.ns);
	if (!input->analysis->keeps_metrics && tt_slots_add(&thread->slots, slice))
		return -ENOMEM;
	if (!thread->row.tid) {
		thread->row.threads += !!(item->flags & TT_THREAD_EXITED);
		return 0;
	}
	snprintf(thread->name, sizeof(thread->name), "%s", input->text);
	thread->row.forked = item->flags & TT_THREAD_FORKED;
	return item->flags & TT_THREAD_EXITED ? end_thread(input->analysis, group, thread) : 0;
}

static void remove_group(struct thread_time *state, struct group *group)
{
	tt_map_each(struct thread, thread, &group->live)
		clear_thread(thread);
	tt_vector_each(thread, &group->ended)
		clear_thread(thread);
	state->live -= tt_map_count(&group->live);
	state->ended -= group->ended.count;
	state->spots -= shared_spots(group);
	clear_thread(&group->others);
	tt_map_clear(&group->live);
	tt_vector_clear(&group->ended);
	tt_map_clear(&group->settled);
	tt_map_remove(&state->groups, group);
}

static int fold_group(struct thread_time *state, struct group *group)
{
	struct group *sum = tt_map_obtain(&state->groups, 0, sizeof(*sum));
	int result = 0;
	size_t before;

	if (!sum)
		return -ENOMEM;
	tt_map_each(struct thread, thread, &group->live)
		result = result ?: fold_thread(state, sum, thread);
	tt_vector_each(thread, &group->ended)
		result = result ?: fold_thread(state, sum, thread);
	result = result ?: share_states(state, sum, &group->others, TT_BIT(TT_STATE_COUNT) - 1);
	result = result ?: fold_thread(state, sum, &group->others);
	before = shared_spots(sum);
	tt_map_each(const struct tt_estimate, time, &group->settled)
		result = result
				 ?: tt_spots_add(&sum->settled,
						 (union tt_spot){ .key = tt_map_key(time) }, time);
	state->spots += shared_spots(sum) - before;
	remove_group(state, group);
	return result;
}

/* The last slices of a process may come after its end, so it is the earlier ones that give way. */
static int end_process(struct tt_process *process, enum tt_end why)
{
	struct thread_time *state = state_of(process->analysis);
	struct group *group = tt_map_find(&state->groups, tt_map_key(process)), *least = NULL;
	size_t limit = TT_MIN(TT_MAX_EXITED_SAMPLED, process->analysis->limits.exited_processes);

	if (why != TT_END_EXIT || !group || group->exited)
		return 0;
	tt_map_each(struct group, other, &state->groups)
		if (other->exited && (!least || busy_ns(other->ns) < busy_ns(least->ns)))
			least = other;
	group->exited = true;
	if (least && state->exited_groups >= limit)
		return fold_group(state, least);
	state->exited_groups++;
	return 0;
}

struct walk {
	tt_owned_spot_fn *take;
	void *context;
	struct tt_owner owner;
};

static int forward(void *context, union tt_spot spot, const struct tt_estimate *time)
{
	const struct walk *walk = context;

	return walk->take(walk->context, walk->owner, spot, time);
}

static int walk_thread(struct walk *walk, const struct thread *thread)
{
	walk->owner.tid = thread->row.tid;
	return tt_profile_divide(&thread->profile, forward, walk);
}

static int each_settled(const struct group *group, tt_spot_fn *take, void *context)
{
	int result = 0;

	tt_map_each(const struct tt_estimate, time, &group->settled)
		result = result ?: take(context, (union tt_spot){ .key = tt_map_key(time) }, time);
	return result;
}

int tt_thread_time_each(const struct tt_analysis *analysis, tt_owned_spot_fn *take, void *context)
{
	int result = 0;

	tt_map_each(const struct group, group, &state_of(analysis)->groups) {
		struct walk walk = { take, context, { .pid = group->pid } };

		tt_map_each(const struct thread, thread, &group->live)
			result = result ?: walk_thread(&walk, thread);
		tt_vector_each(thread, &group->ended)
			result = result ?: walk_thread(&walk, thread);
		result = result ?: walk_thread(&walk, &group->others);
		result = result ?: each_settled(group, forward, &walk);
	}
	return result;
}

static int count_use(void *context, union tt_spot spot, const struct tt_estimate *time)
{
	struct tt_time_row *row = context;

	if (spot.state == TT_STATE_RUNNING)
		row->use_ns[spot.use] += time->ns;
	if (spot.idle)
		row->idle_ns += time->ns;
	return 0;
}

/* Takes as much of the brief profile's uses from @rest as the thread has given to it. */
static void take_brief_uses(const struct thread *thread, struct tt_time_row *row,
			    struct tt_time_row *rest)
{
	uint64_t wanted =
		thread->brief_states & TT_BIT(TT_STATE_RUNNING) ? row->ns[TT_STATE_RUNNING] : 0;
	uint64_t left = rest->ns[TT_STATE_RUNNING], taken;

	rest->ns[TT_STATE_RUNNING] -= wanted;
	for (enum tt_use use = 0; use < TT_USE_COUNT && left; use++) {
		taken = (unsigned __int128)wanted * rest->use_ns[use] / left;
		left -= rest->use_ns[use];
		wanted -= taken;
		rest->use_ns[use] -= taken;
		row->use_ns[use] += taken;
	}
	left = rest->ns[TT_STATE_BLOCKED];
	if (!left || !(thread->brief_states & TT_BIT(TT_STATE_BLOCKED)))
		return;
	taken = (unsigned __int128)row->ns[TT_STATE_BLOCKED] * rest->idle_ns / left;
	rest->ns[TT_STATE_BLOCKED] -= row->ns[TT_STATE_BLOCKED];
	rest->idle_ns -= taken;
	row->idle_ns += taken;
}

static void add_row(const struct group *group, const struct thread *thread, struct tt_time_row row,
		    struct tt_report *report)
{
	struct tt_time_row *added = row.end_ns ? tt_vector_add(&report->time) : NULL;

	report->out_of_memory |= row.end_ns && !added;
	if (!added)
		return;
	*added = row;
	added->pid = group->pid;
	added->name = tt_report_string(report, row.tid ? thread->name : OTHERS);
	added->threads = row.threads ?: 1;
	added->exited |= group->exited || !group->pid;
	tt_vector_each(slot, &thread->slots.list)
		tt_report_push(report, &added->slots, *slot);
}

static void report_thread(const struct group *group, const struct thread *thread,
			  struct tt_time_row *rest, struct tt_report *report)
{
	struct tt_time_row row = thread->row;

	tt_profile_divide(&thread->profile, count_use, &row);
	take_brief_uses(thread, &row, rest);
	add_row(group, thread, row, report);
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_time_row *a = left, *b = right;

	return TT_COMPARE(a->pid, b->pid) ?: TT_COMPARE(busy_ns(b->ns), busy_ns(a->ns))
		?: TT_COMPARE(a->tid, b->tid) ?: TT_COMPARE(a->start_ns, b->start_ns);
}

static void report_time(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_map_each(const struct group, group, &state_of(analysis)->groups) {
		struct tt_time_row rest = group->others.row;

		memcpy(rest.ns, group->others.profile.ns, sizeof(rest.ns));
		tt_profile_divide(&group->others.profile, count_use, &rest);
		tt_map_each(const struct thread, thread, &group->live)
			report_thread(group, thread, &rest, report);
		tt_vector_each(thread, &group->ended)
			report_thread(group, thread, &rest, report);
		each_settled(group, count_use, &rest);
		memcpy(rest.ns, group->others.row.ns, sizeof(rest.ns));
		add_row(group, &group->others, rest, report);
	}
	tt_vector_sort(&report->time, compare_rows);
	if (state_of(analysis)->full)
		tt_domain_lower(&report->domains[TT_DOMAIN_SAMPLES], TT_PARTIAL,
				"there were too many different stacks, so some samples have none");
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	const struct group *group =
		tt_map_find(&state_of(process->analysis)->groups, tt_map_key(process));

	metrics->sampled = group && (busy_ns(group->ns) || group->ns[TT_STATE_BLOCKED]);
	if (group)
		memcpy(metrics->state_ns, group->ns, sizeof(group->ns));
	return 0;
}

static void destroy(struct tt_analysis *analysis)
{
	tt_map_each(struct group, group, &state_of(analysis)->groups)
		remove_group(state_of(analysis), group);
}

const struct tt_reducer tt_thread_time_reducer = {
	.items[TT_ITEM_SAMPLE] = put_sample,
	.items[TT_ITEM_THREAD_TIME] = put_thread_time,
	.end = end_process,
	.report = report_time,
	.snapshot = snapshot,
	.destroy = destroy,
};
