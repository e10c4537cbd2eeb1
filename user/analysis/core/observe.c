/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/observe.h"

#include "analysis/core/reducer.h"
#include "analysis/core/tensors/inputs.h"

#define tell(analysis, what, value)                                                  \
	do {                                                                         \
		const struct tt_observer *to_ = (analysis)->observer;                \
		if (to_ && to_->what && !(analysis)->observed.error)                 \
			(analysis)->observed.error = to_->what(to_->context, value); \
	} while (0)

static struct tt_subject subject_of(const struct tt_process *process)
{
	return process ? (struct tt_subject){ process->pid, process->name }
		       : (struct tt_subject){ 0 };
}

void tt_observe_note(struct tt_analysis *analysis, const struct tt_process *process,
		     enum tt_note_kind kind, uint64_t start, uint64_t end, const char *text)
{
	struct tt_note note = { subject_of(process), kind, start, TT_MAX(start, end), 0, text };

	tell(analysis, note, &note);
}

void tt_observe_reading(const struct tt_process *process, enum tt_meter meter,
			struct tt_place place, uint64_t time, uint64_t bytes)
{
	struct tt_meter_reading reading = { subject_of(process), meter, place, time, bytes };

	tell(process->analysis, reading, &reading);
}

void tt_observe_sum(const struct tt_process *process, struct tt_sum sum, uint32_t origin)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];

	sum.process = subject_of(process);
	sum.stack = tt_stacks_view_origin(&process->analysis->stacks, origin, frames, &sum.op);
	tell(process->analysis, sum, &sum);
}

void tt_observe_span(const struct tt_process *process, struct tt_span *span)
{
	span->process = subject_of(process);
	span->node = span->node ?: "";
	tell(process->analysis, span, span);
}

static bool is_step(const struct tt_call *call)
{
	return call->known->spec.event == TT_EVENT_STEP && !call->transparent && !call->lingering;
}

static bool lies_within(uint64_t time, const struct tt_span *span)
{
	return time > span->start && time < span->end;
}

void tt_observe_thread_span(const struct tt_hit *hit, struct tt_span span, size_t depth)
{
	const struct tt_thread *thread = hit->thread;
	const char *ops[TT_MAX_DEPTH];

	span.tid = tt_map_key(thread);
	span.ops = ops;
	span.straddles =
		span.ending != TT_SPAN_UNFINISHED && lies_within(thread->paused_since, &span);
	for (size_t index = 0; index < thread->calls.count; index++) {
		const struct tt_call *call = &thread->calls.items[index];

		if (index < depth && call->span && call->known->spec.event == TT_EVENT_OP)
			ops[span.depth++] = tt_op_name(hit->analysis, call->op);
		if ((call->span || is_step(call)) && lies_within(call->start, &span))
			span.straddles = true;
	}
	tt_observe_span(hit->process, &span);
}

void tt_observe_call(const struct tt_hit *hit, const struct tt_call *call, struct tt_span span)
{
	struct tt_tensors_text text;
	struct tt_inputs inputs;

	if (tt_inputs_read(hit, call, &inputs)) {
		text = tt_inputs_text(&inputs);
		span.inputs = text.text;
	}
	span.start = call->start;
	span.end = call->end;
	span.self_ns = call->self_ns;
	if (call->ending == TT_RETURNED) {
		span.ending = call->cut_short ? TT_SPAN_JUMPED : TT_SPAN_RETURNED;
	} else if (call->ending != TT_DROPPED) {
		span.ending = TT_SPAN_UNWOUND;
	} else {
		span.ending = TT_SPAN_UNFINISHED;
		/* It has lasted until the end of the capture, unless its exit was lost. */
		if (!hit->analysis->capturing && !tt_process_may_have_lost(hit->process))
			span.end = TT_MAX(call->end, tt_stream_capture_end(hit->analysis));
	}
	tt_observe_thread_span(hit, span, call - hit->thread->calls.items);
}

/* A count of losses comes with the first record that found room again. */
static void advance(struct tt_analysis *analysis)
{
	struct tt_note loss = { .kind = TT_NOTE_LOSS,
				.start = analysis->observed.time,
				.end = TT_MAX(analysis->observed.time,
					      tt_stream_capture_end(analysis)),
				.count = analysis->losses - analysis->observed.losses,
				.text = "events were lost" };

	analysis->observed.time = loss.end;
	analysis->observed.losses = analysis->losses;
	if (loss.count)
		tell(analysis, note, &loss);
}

static void ask_reducers(struct tt_process *process)
{
	for (size_t index = 0; !process->exited && tt_dispatch.observe[index]; index++)
		tt_dispatch.observe[index](process);
}

/* Live blocks were forgotten at the end of the last capture, when nothing was really freed. */
static void after_begin(struct tt_analysis *analysis)
{
	uint64_t since = analysis->observed.idle_since, now = analysis->capture_start;

	tell(analysis, begin, now);
	analysis->observed.time = TT_MAX(analysis->observed.time, now);
	if (since)
		tt_observe_note(analysis, NULL, TT_NOTE_UNSEEN, since, now, "between captures");
	tt_map_each(struct tt_process, process, &analysis->processes)
		ask_reducers(process);
}

static void after_end(struct tt_analysis *analysis)
{
	uint64_t end = tt_stream_capture_end(analysis);

	analysis->observed.idle_since = tt_levels_paused(&analysis->levels) ? 0 : end;
	advance(analysis);
	tt_observe_note(analysis, NULL, TT_NOTE_CAPTURE, analysis->capture_start, end, "capture");
}

int tt_observe_item(struct tt_analysis *analysis, enum tt_item_type type,
		    struct tt_process *process)
{
	int error;

	if (type == TT_ITEM_RECORD && analysis->capturing && !process->exited) {
		advance(analysis);
		ask_reducers(process);
	} else if (type == TT_ITEM_CAPTURE_BEGIN) {
		after_begin(analysis);
	} else if (type == TT_ITEM_CAPTURE_END) {
		after_end(analysis);
	}
	error = analysis->observed.error;
	analysis->observed.error = 0;
	return error;
}

void tt_observe_level(struct tt_analysis *analysis, uint64_t end)
{
	const struct tt_level_item *level = &analysis->levels.level;

	if (analysis->levels.running && level->level != TT_LEVEL_FULL)
		tt_observe_note(analysis, NULL, TT_NOTE_UNSEEN, level->time, end,
				level->level == TT_LEVEL_PAUSED ? "paused, to hold --max-overhead"
								: "no ops, to hold --max-overhead");
}

int tt_observe_end(struct tt_analysis *analysis, const char *flaw)
{
	const struct tt_recorder_row *recorder = &analysis->recorder;

	tt_observe_level(analysis, analysis->observed.time);
	if (recorder->trigger)
		tt_observe_note(analysis, NULL, TT_NOTE_MOMENT, recorder->time_ns, 0,
				recorder->trigger);
	if (flaw && analysis->captures.count)
		tt_observe_note(analysis, NULL, TT_NOTE_MOMENT, analysis->observed.time, 0, flaw);
	tt_map_each(const struct tt_process, process, &analysis->processes)
		tt_reducers_tell(observe_sums, process);
	return analysis->observed.error;
}
