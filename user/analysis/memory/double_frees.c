/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/memory/double_frees.h"

#include <stdio.h>

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"

struct double_free {
	uint32_t process; /* its number, since the row outlives a process that is forgotten */
	enum tt_tier tier;
	uint64_t id;
	struct tt_place place;
	struct tt_act allocated, freed, freed_again;
};

struct double_frees {
	TT_VECTOR(struct double_free) found;
	size_t observed;
	/* The last that came from a longer past. One record ends at most one free of a tier. */
	struct double_free carried[TT_TIER_COUNT];
};

TT_ANALYSIS_STATE(double_frees, struct double_frees, state_of);

/* Returns the name of its op. */
static const char *export_act(const struct tt_analysis *analysis, const struct tt_act *act,
			      struct tt_block_event *out)
{
	const char *op;

	*out = (struct tt_block_event){
		act->time, act->tid, tt_stacks_split_origin(&analysis->stacks, act->origin, &op)
	};
	return op;
}

static int carry_over(const struct tt_analysis *analysis, const struct double_free *found)
{
	struct tt_double_free_item item = { .id = found->id,
					    .freed_again = found->freed_again.time,
					    .process = found->process,
					    .tier = found->tier };
	const char *allocated_in = export_act(analysis, &found->allocated, &item.allocated);
	char ops[2 * (TT_LONG_ATTACHMENT + 1)];

	snprintf(ops, sizeof(ops), "%.*s\n%s", (int)strcspn(allocated_in, "\n"), allocated_in,
		 export_act(analysis, &found->freed, &item.freed));
	return tt_sink_put(&analysis->carry_over, TT_ITEM_DOUBLE_FREE, &item, ops);
}

int tt_double_frees_add(struct tt_process *process, enum tt_tier tier, uint64_t id,
			struct tt_place place, const struct tt_pairing_ticket *ticket)
{
	struct double_free found = { tt_map_key(process),
				     tier,
				     id,
				     place,
				     ticket->life.block.allocated,
				     ticket->life.free.act,
				     ticket->free.act };
	struct double_frees *state = state_of(process->analysis);
	int result = process->analysis->carry_over.put ? carry_over(process->analysis, &found) : 0;

	tt_process_raise(process, TT_TRIGGER_DOUBLE_FREE, found.freed_again.time);
	if (result || state->found.count == TT_MAX_ROWS)
		return result;
	process->keeps_row = true;
	return tt_vector_push(&state->found, found);
}

static struct tt_act import_act(struct tt_analysis *analysis, const struct tt_block_event *act,
				const char *op, size_t length)
{
	return (struct tt_act){ act->time, act->tid,
				tt_stacks_named_origin(&analysis->stacks, op, length, act->stack) };
}

static int put_double_free(const struct tt_input *input)
{
	const struct tt_double_free_item *data = input->data;
	const char *newline = strchr(input->text, '\n');

	if (!newline || data->tier >= TT_TIER_COUNT || !data->freed.time)
		return -EBADMSG;
	state_of(input->analysis)->carried[data->tier] = (struct double_free){
		.process = data->process,
		.id = data->id,
		.allocated = import_act(input->analysis, &data->allocated, input->text,
					newline - input->text),
		.freed =
			import_act(input->analysis, &data->freed, newline + 1, strlen(newline + 1)),
		.freed_again.time = data->freed_again,
	};
	return 0;
}

bool tt_double_frees_carried_over(const struct tt_process *process, enum tt_tier tier, uint64_t id,
				  struct tt_pairing_ticket *ticket)
{
	const struct double_free *carried = &state_of(process->analysis)->carried[tier];

	if (carried->id != id || carried->freed_again.time != ticket->free.act.time ||
	    carried->process != tt_map_key(process))
		return false;
	ticket->life.block.allocated = carried->allocated;
	ticket->life.free.act = carried->freed;
	return true;
}

static void observe(struct tt_process *process)
{
	struct double_frees *state = state_of(process->analysis);

	while (state->observed < state->found.count)
		tt_observe_note(process->analysis, process, TT_NOTE_MOMENT,
				state->found.items[state->observed++].freed_again.time, 0,
				"double free");
}

static struct tt_call_row act_row(const struct tt_analysis *analysis, const struct tt_act *act,
				  struct tt_report *report)
{
	struct tt_call_row row = { .time_ns = act->time, .tid = act->tid };

	tt_stacks_report_origin(&analysis->stacks, act->origin, report, &row.op, &row.stack);
	return row;
}

static void report_double_frees(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_vector_each(found, &state_of(analysis)->found) {
		const struct tt_process *process =
			tt_map_find(&analysis->processes, found->process);

		if (!process || !tt_coverage_is_paired(process, found->tier))
			continue;
		tt_report_add(report, double_frees,
			      (struct tt_double_free_row){
				      .pid = process->pid,
				      .tier = found->tier,
				      .id = found->id,
				      .place = found->place,
				      .allocated = act_row(analysis, &found->allocated, report),
				      .freed = act_row(analysis, &found->freed, report),
				      .freed_again = act_row(analysis, &found->freed_again, report),
			      });
	}
}

static void destroy(struct tt_analysis *analysis)
{
	tt_vector_clear(&state_of(analysis)->found);
}

const struct tt_reducer tt_double_frees_reducer = {
	.items[TT_ITEM_DOUBLE_FREE] = put_double_free,
	.observe = observe,
	.report = report_double_frees,
	.destroy = destroy,
};
