/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Remembers what each process did last, for when a signal ends it or it sets off a trigger. */
#include "analysis/core/reducer.h"

struct last_event {
	uint64_t time, id, bytes;
	uint32_t thread, op, stack;
	uint8_t event;
	bool has_id, has_bytes;
};

struct last_events {
	bool triggered; /* they stay those before the trigger */
	uint64_t count;
	struct last_event events[TT_LAST_EVENTS];
};

TT_PROCESS_STATE(last_events, struct last_events, events_of);

static void note(const struct tt_hit *hit, const struct tt_call *call, enum tt_event event)
{
	struct last_events *ring = events_of(hit->process);
	struct last_event *last;

	if (ring->triggered || call->transparent || hit->thread->of_heap)
		return;
	last = &ring->events[ring->count++ % TT_LAST_EVENTS];
	last->time = hit->record->time;
	last->thread = hit->record->thread;
	last->op = call->op;
	last->stack = call->stack;
	last->event = event;
	last->has_id = event != TT_EVENT_OP && event != TT_EVENT_FAILED_ALLOC &&
		       tt_call_evaluate(call, TT_OPERAND_ID, &last->id);
	last->has_bytes =
		event != TT_EVENT_OP && tt_call_evaluate(call, TT_OPERAND_SIZE, &last->bytes);
}

/* An allocation is noted as it returns, with its block; any other call as it is entered. */
static int enter_call(const struct tt_hit *hit, struct tt_call *call)
{
	note(hit, call, call->known->spec.event);
	return 0;
}

static int exit_alloc(const struct tt_hit *hit, struct tt_call *call)
{
	if (call->failed)
		note(hit, call, TT_EVENT_FAILED_ALLOC);
	else if (tt_call_succeeded(call))
		note(hit, call, TT_EVENT_ALLOC);
	return 0;
}

static int put_trigger(const struct tt_input *input)
{
	const struct tt_trigger_item *data = input->data;
	const struct tt_process *process = tt_map_find(&input->analysis->processes, data->process);

	if (process)
		events_of(process)->triggered = true;
	return 0;
}

/* If a process lives on into a pause, what it did until then was not its last. */
static int put_capture_end(const struct tt_input *input)
{
	const struct tt_capture_end_item *data = input->data;

	if (!tt_levels_paused(&input->analysis->levels))
		return 0;
	tt_map_each(const struct tt_process, process, &input->analysis->processes)
		if (!process->outcome.ended || process->exited_at > data->time)
			events_of(process)->count = 0;
	return 0;
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	struct tt_process_row *row = tt_vector_last(&report->processes);
	const struct tt_analysis *analysis = process->analysis;
	const struct last_events *ring = events_of(process);

	if (!ring->triggered && !process->outcome.signal)
		return;
	for (uint64_t i = ring->count - TT_MIN(ring->count, TT_LAST_EVENTS); i < ring->count; i++) {
		const struct last_event *last = &ring->events[i % TT_LAST_EVENTS];
		struct tt_event_row event = {
			.call = { .time_ns = last->time, .tid = last->thread },
			.event = tt_event_name(last->event),
			.id = last->has_id ? last->id : 0,
			.bytes = last->has_bytes ? last->bytes : 0,
			.has_id = last->has_id,
			.has_bytes = last->has_bytes,
		};

		event.call.op = tt_report_string(report, tt_op_name(analysis, last->op));
		event.call.stack = tt_stacks_report(&analysis->stacks, last->stack, report);
		tt_report_push(report, &row->last_events, event);
	}
}

const struct tt_reducer tt_last_events_reducer = {
	.items[TT_ITEM_TRIGGER] = put_trigger,
	.items[TT_ITEM_CAPTURE_END] = put_capture_end,
	.calls = {
		{ TT_CALL_EVENTS & ~(TT_ON(ALLOC) | TT_ON(LAYER)), .enter = enter_call },
		{ TT_ON(ALLOC), .exit = exit_alloc },
	},
	.report_process = report_process,
};
