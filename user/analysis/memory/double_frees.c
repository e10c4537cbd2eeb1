/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/memory/double_frees.h"

#include <stdio.h>

#include "analysis/core/stream.h"

void tt_analysis_set_heir(struct tt_analysis *analysis, struct tt_sink heir)
{
	analysis->handover.heir = heir;
}

/* Returns the name of its op. */
static const char *export_act(const struct tt_analysis *analysis, const struct tt_act *act,
			      struct tt_block_event *out)
{
	const char *op;

	*out = (struct tt_block_event){ act->time, act->tid,
					tt_stacks_split_origin(analysis, act->origin, &op) };
	return op;
}

int tt_handover_double_free(const struct tt_hit *hit, const struct tt_free_call *state)
{
	const struct tt_analysis *analysis = hit->analysis;
	const struct tt_life *life = &state->ticket.life;
	struct tt_double_free_item item = { .id = state->id,
					    .freed_again = state->ticket.free.act.time,
					    .process = tt_map_key(hit->process),
					    .tier = state->space->tier };
	char ops[2 * (TT_LONG_ATTACHMENT + 1)];
	const char *allocated_in;

	if (!analysis->handover.heir.put)
		return 0;
	allocated_in = export_act(analysis, &life->block.allocated, &item.allocated);
	snprintf(ops, sizeof(ops), "%.*s\n%s", (int)strcspn(allocated_in, "\n"), allocated_in,
		 export_act(analysis, &life->free.act, &item.freed));
	return tt_sink_put(&analysis->handover.heir, TT_ITEM_DOUBLE_FREE, &item, ops);
}

int tt_handover_wait(const struct tt_analysis *analysis, const struct tt_process *process,
		     uint32_t tid, const struct tt_call *call)
{
	struct tt_open_wait_item item = {
		.start = call->start,
		.process = tt_map_key(process),
		.tid = tid,
		.enqueue = call->known->spec.event == TT_EVENT_ENQUEUE,
		.stack = call->stack,
		.longest_ended_ns = process->longest_wait_ns,
	};

	if (!analysis->handover.heir.put)
		return 0;
	return tt_sink_put(&analysis->handover.heir, TT_ITEM_OPEN_WAIT, &item,
			   tt_names_text(&analysis->ops.names, call->op));
}

/* Past the limit of names, or without memory, the act goes without its op. */
static uint32_t import_origin(struct tt_analysis *analysis, const char *op, size_t length,
			      uint32_t stack)
{
	struct tt_names *names = &analysis->ops.names;
	int number = length && names->by_number.count < TT_MAX_OP_NAMES
			     ? tt_names_add(names, op, length)
			     : (int)tt_names_find(names, op, length);

	return tt_stacks_origin(&analysis->stacks, TT_MAX(number, 0), stack);
}

static struct tt_act import_act(struct tt_analysis *analysis, const struct tt_block_event *act,
				const char *op, size_t length)
{
	return (struct tt_act){ act->time, act->tid,
				import_origin(analysis, op, length, act->stack) };
}

int tt_handover_put_proof(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_double_free_item *data = item->data;
	const char *newline = strchr(item->text ?: "", '\n');

	if (!newline || data->tier >= TT_TIER_COUNT || !data->freed.time)
		return -EBADMSG;
	analysis->handover.proofs[data->tier] = (struct tt_proof){
		.id = data->id,
		.freed_again = data->freed_again,
		.process = data->process,
		.allocated =
			import_act(analysis, &data->allocated, item->text, newline - item->text),
		.freed = import_act(analysis, &data->freed, newline + 1, strlen(newline + 1)),
	};
	return 0;
}

int tt_handover_put_wait(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_open_wait_item *data = item->data;
	const struct tt_process *process = tt_map_find(&analysis->processes, data->process);
	struct tt_wait_row row = { .tid = data->tid,
				   .enqueue = data->enqueue,
				   .start_ns = data->start,
				   .longest_ended_ns = data->longest_ended_ns };

	if (!process || !item->text)
		return -EBADMSG;
	return tt_stuck_keep_wait(
		&analysis->stuck, process, row,
		import_origin(analysis, item->text, strlen(item->text), data->stack));
}

bool tt_handover_proves(const struct tt_hit *hit, struct tt_free_call *state)
{
	const struct tt_proof *proof = &hit->analysis->handover.proofs[state->space->tier];

	if (proof->id != state->id || proof->freed_again != state->ticket.free.act.time ||
	    proof->process != tt_map_key(hit->process))
		return false;
	state->ticket.life.block.allocated = proof->allocated;
	state->ticket.life.free.act = proof->freed;
	return true;
}
