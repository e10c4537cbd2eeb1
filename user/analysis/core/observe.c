/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/observe.h"

#include "analysis/core/reducer.h"

#define tell(analysis, what, value)                                    \
	({                                                             \
		const struct tt_observer *to_ = (analysis)->observer;  \
		to_ && to_->what ? to_->what(to_->context, value) : 0; \
	})

static struct tt_subject subject_of(const struct tt_process *process)
{
	return process ? (struct tt_subject){ process->pid, process->name }
		       : (struct tt_subject){ 0 };
}

int tt_observe_note(const struct tt_analysis *analysis, const struct tt_process *process,
		    enum tt_note_kind kind, uint64_t start, uint64_t end, const char *text)
{
	struct tt_note note = { subject_of(process), kind, start, TT_MAX(start, end), 0, text };

	return tell(analysis, note, &note);
}

int tt_observe_reading(const struct tt_process *process, enum tt_meter meter, struct tt_place place,
		       uint64_t time, uint64_t bytes)
{
	struct tt_meter_reading reading = { subject_of(process), meter, place, time, bytes };

	return tell(process->analysis, reading, &reading);
}

int tt_observe_sum(const struct tt_process *process, struct tt_sum sum, uint32_t origin)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];

	sum.process = subject_of(process);
	sum.stack = tt_stacks_view_origin(&process->analysis->stacks, origin, frames, &sum.op);
	return tell(process->analysis, sum, &sum);
}

int tt_observe_span(const struct tt_process *process, struct tt_span *span)
{
	span->process = subject_of(process);
	span->node = span->node ?: "";
	return tell(process->analysis, span, span);
}

static bool is_step(const struct tt_call *call)
{
	return call->known->spec.event == TT_EVENT_STEP && !call->transparent && !call->lingering;
}

static bool lies_within(uint64_t time, const struct tt_span *span)
{
	return time > span->start && time < span->end;
}

/* The first @depth calls of the thread are around the span. */
static int tell_of_thread(const struct tt_hit *hit, struct tt_span span, size_t depth)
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
	return tt_observe_span(hit->process, &span);
}

int tt_observe_thread_span(const struct tt_hit *hit, struct tt_span *span)
{
	return tell_of_thread(hit, *span, hit->thread->calls.count);
}

int tt_observe_call(const struct tt_hit *hit, const struct tt_call *call, struct tt_span *span)
{
	span->start = call->start;
	span->end = call->end;
	span->self_ns = call->self_ns;
	if (call->ending == TT_RETURNED) {
		span->ending = call->cut_short ? TT_SPAN_JUMPED : TT_SPAN_RETURNED;
	} else if (call->ending != TT_DROPPED) {
		span->ending = TT_SPAN_UNWOUND;
	} else {
		span->ending = TT_SPAN_UNFINISHED;
		/* What is open at the end of a capture has lasted until then, unless its exit was
		 * lost. */
		if (!hit->analysis->capturing && !tt_process_may_have_lost(hit->process))
			span->end = TT_MAX(call->end, tt_stream_capture_end(hit->analysis));
	}
	return tell_of_thread(hit, *span, call - hit->thread->calls.items);
}

/* A count of losses comes with the first record that found room again. */
static int advance(struct tt_analysis *analysis)
{
	struct tt_note loss = { .kind = TT_NOTE_LOSS,
				.start = analysis->observed.time,
				.end = TT_MAX(analysis->observed.time,
					      tt_stream_capture_end(analysis)),
				.count = analysis->losses - analysis->observed.losses,
				.text = "events were lost" };

	analysis->observed.time = loss.end;
	analysis->observed.losses = analysis->losses;
	return loss.count ? tell(analysis, note, &loss) : 0;
}

static int ask_reducers(struct tt_process *process)
{
	int result = 0;

	for (size_t index = 0; !result && tt_dispatch.observe[index]; index++)
		result = tt_dispatch.observe[index](process);
	return result;
}

/* Live blocks were forgotten at the end of the last capture, when nothing was really freed. */
static int after_begin(struct tt_analysis *analysis)
{
	uint64_t since = analysis->observed.idle_since, now = analysis->capture_start;
	int result = tell(analysis, begin, now);

	analysis->observed.time = TT_MAX(analysis->observed.time, now);
	if (!result && since)
		result = tt_observe_note(analysis, NULL, TT_NOTE_UNSEEN, since, now,
					 "between captures");
	tt_map_each(struct tt_process, process, &analysis->processes)
		if (!result && !process->exited)
			result = ask_reducers(process);
	return result;
}

static int after_end(struct tt_analysis *analysis)
{
	uint64_t end = tt_stream_capture_end(analysis);

	analysis->observed.idle_since = tt_levels_paused(&analysis->levels) ? 0 : end;
	return advance(analysis)
		       ?: tt_observe_note(analysis, NULL, TT_NOTE_CAPTURE, analysis->capture_start,
					  end, "capture");
}

int tt_observe_item(struct tt_analysis *analysis, enum tt_item_type type,
		    struct tt_process *process)
{
	if (type == TT_ITEM_RECORD && analysis->capturing && !process->exited)
		return advance(analysis) ?: ask_reducers(process);
	if (type == TT_ITEM_CAPTURE_BEGIN)
		return after_begin(analysis);
	return type == TT_ITEM_CAPTURE_END ? after_end(analysis) : 0;
}

int tt_observe_level(const struct tt_analysis *analysis, uint64_t end)
{
	const struct tt_level_item *level = &analysis->levels.level;

	if (!analysis->levels.running || level->level == TT_LEVEL_FULL)
		return 0;
	return tt_observe_note(analysis, NULL, TT_NOTE_UNSEEN, level->time, end,
			       level->level == TT_LEVEL_PAUSED ? "paused, to hold --max-overhead"
							       : "no ops, to hold --max-overhead");
}

int tt_observe_end(const struct tt_analysis *analysis, const char *flaw)
{
	const struct tt_recorder_row *recorder = &analysis->recorder;
	uint64_t end = analysis->observed.time;
	int result = tt_observe_level(analysis, end);

	if (!result && recorder->trigger)
		result = tt_observe_note(analysis, NULL, TT_NOTE_MOMENT, recorder->time_ns, 0,
					 recorder->trigger);
	if (!result && flaw && analysis->captures.count)
		result = tt_observe_note(analysis, NULL, TT_NOTE_MOMENT, end, 0, flaw);
	tt_map_each(const struct tt_process, process, &analysis->processes)
		result = result ?: tt_reducers_run(observe_sums, process);
	return result;
}
