/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/health/last_events.h"

#include <signal.h>
#include <sys/wait.h>

#include "analysis/core/stream.h"

static void note(const struct tt_hit *hit, const struct tt_call *call, enum tt_event event)
{
	struct tt_end *end = &hit->process->end;
	struct tt_last_event *last;

	if (end->triggered || call->transparent)
		return;
	last = &end->events[end->count++ % TT_LAST_EVENTS];
	*last = (struct tt_last_event){ .time = hit->record->time,
					.thread = hit->record->thread,
					.op = call->op,
					.stack = call->stack,
					.event = event };
	if (event == TT_EVENT_OP)
		return;
	last->has_id =
		event != TT_EVENT_FAILED_ALLOC && tt_call_evaluate(call, TT_OPERAND_ID, &last->id);
	last->has_bytes = tt_call_evaluate(call, TT_OPERAND_SIZE, &last->bytes);
}

void tt_ends_enter(const struct tt_hit *hit, const struct tt_call *call)
{
	if (call->known->spec.event != TT_EVENT_ALLOC)
		note(hit, call, call->known->spec.event);
}

void tt_ends_leave(const struct tt_hit *hit, const struct tt_call *call, enum tt_ending ending)
{
	bool failed = hit->process->end.failing;

	hit->process->end.failing = false;
	if (call->known->spec.event == TT_EVENT_ALLOC && hit->record &&
	    (failed || tt_call_succeeded(call, ending)))
		note(hit, call, failed ? TT_EVENT_FAILED_ALLOC : TT_EVENT_ALLOC);
}

static struct tt_trigger_item trigger_of(const struct tt_process *process, uint64_t time)
{
	return (struct tt_trigger_item){ .time = time,
					 .process = tt_map_key(process),
					 .pid = process->pid };
}

static void raise_alarm(struct tt_analysis *analysis, const struct tt_process *process,
			uint32_t triggers, uint64_t time)
{
	analysis->alarms.raised |= triggers;
	analysis->alarms.latest = trigger_of(process, time);
}

void tt_ends_failed_alloc(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct tt_probe_spec *spec = &call->known->spec;

	hit->process->end.failing = true;
	if (!tt_memory_is_pooled(hit->process, spec->tier, spec->memory))
		raise_alarm(hit->analysis, hit->process, TT_TRIGGER_OOM, call->end);
}

void tt_ends_double_free(const struct tt_hit *hit, uint64_t time)
{
	raise_alarm(hit->analysis, hit->process, TT_TRIGGER_DOUBLE_FREE, time);
}

void tt_ends_put_exit(struct tt_process *process, const struct tt_record *record)
{
	int status = (int)record->site;

	process->end.ended_at = record->time;
	process->end.outcome =
		(struct tt_command_outcome){ true, WEXITSTATUS(status), WTERMSIG(status) };
}

void tt_ends_look_away(struct tt_process *process, uint64_t time)
{
	if (!process->end.outcome.ended || process->end.ended_at > time)
		process->end.count = 0;
}

/* A server's helpers come and go, and so do workers that have done their job. */
void tt_ends_bury(struct tt_analysis *analysis, const struct tt_process *process, bool named)
{
	const struct tt_command_outcome *outcome = &process->end.outcome;

	if (named || (process->packs.count && (outcome->signal || outcome->exit_status)))
		raise_alarm(analysis, process,
			    TT_TRIGGER_EXIT | (outcome->signal == SIGKILL ? TT_TRIGGER_OOM : 0),
			    process->end.ended_at ?: analysis->followed_at);
}

bool tt_analysis_take_alarm(struct tt_analysis *analysis, uint32_t wanted,
			    struct tt_trigger_item *trigger)
{
	uint32_t raised = analysis->alarms.raised & wanted;

	analysis->alarms.raised = 0;
	if (!raised)
		return false;
	*trigger = analysis->alarms.latest;
	trigger->trigger = raised & -raised;
	return true;
}

static bool is_stalled(const struct tt_process *process, uint64_t since)
{
	if (process->exited || process->end.outcome.ended || !process->last_hit)
		return false;
	tt_map_each(const struct tt_thread, thread, &process->calls.threads)
		tt_vector_each(call, &thread->calls)
			if (tt_call_is_wait(call) && call->start < since)
				return true;
	return process->last_hit < since;
}

bool tt_analysis_find_stall(const struct tt_analysis *analysis, uint64_t since, uint64_t now,
			    struct tt_trigger_item *trigger)
{
	tt_map_each(const struct tt_process, process, &analysis->processes) {
		if (!is_stalled(process, since))
			continue;
		*trigger = trigger_of(process, now);
		trigger->trigger = TT_TRIGGER_STALL;
		return true;
	}
	return false;
}

const char *tt_trigger_name(uint32_t trigger)
{
	switch (trigger) {
	case TT_TRIGGER_OOM:
		return "oom";
	case TT_TRIGGER_EXIT:
		return "exit";
	case TT_TRIGGER_DOUBLE_FREE:
		return "double-free";
	case TT_TRIGGER_STALL:
		return "stall";
	default:
		return NULL;
	}
}

int tt_ends_put_trigger(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_trigger_item *data = item->data;
	struct tt_process *process = tt_map_find(&analysis->processes, data->process);

	analysis->recorder.trigger = tt_trigger_name(data->trigger);
	analysis->recorder.time_ns = data->time;
	analysis->recorder.pid = data->pid;
	if (process)
		process->end.triggered = true;
	return analysis->recorder.trigger ? 0 : -EBADMSG;
}

int tt_ends_put_past(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_flight_recording_item *data = item->data;

	analysis->recorder.last_ns = data->length;
	analysis->recorder.shortened = data->shortened;
	return 0;
}

int tt_ends_report(const struct tt_analysis *analysis, const struct tt_process *process,
		   struct tt_report *report, struct tt_process_row *row)
{
	const struct tt_end *end = &process->end;

	row->outcome = end->outcome;
	if (!end->triggered && !end->outcome.signal)
		return 0;
	for (uint64_t i = end->count - TT_MIN(end->count, TT_LAST_EVENTS); i < end->count; i++) {
		const struct tt_last_event *last = &end->events[i % TT_LAST_EVENTS];
		struct tt_event_row event = {
			.act = { .time_ns = last->time, .tid = last->thread },
			.event = tt_event_name(last->event),
			.id = last->id,
			.bytes = last->bytes,
			.has_id = last->has_id,
			.has_bytes = last->has_bytes,
		};
		struct tt_stack none;

		tt_stacks_report_origin(analysis, last->op, report, &event.act.op, &none);
		event.act.stack = tt_stacks_report(&analysis->stacks, last->stack, report);
		if (tt_vector_push(&row->last_events, event))
			return -ENOMEM;
	}
	return 0;
}
