/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells an observer of the calls, pauses and work items that have ended. */
#include "analysis/core/stream.h"
#include "analysis/device/work.h"

static const char *op_name(const struct tt_hit *hit, uint32_t number)
{
	return tt_names_text(&hit->analysis->ops.names, number);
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

	span.process = tt_subject_of(hit->process);
	span.tid = tt_map_key(thread);
	span.ops = ops;
	span.straddles =
		span.ending != TT_SPAN_UNFINISHED && lies_within(thread->paused_since, &span);
	for (size_t index = 0; index < thread->calls.count; index++) {
		const struct tt_call *call = &thread->calls.items[index];

		if (index < depth && call->span && call->known->spec.event == TT_EVENT_OP)
			ops[span.depth++] = op_name(hit, call->op);
		if ((call->span || is_step(call)) && lies_within(call->start, &span))
			span.straddles = true;
	}
	return tt_observer_tell(hit->analysis, span, &span);
}

static void describe_work(const struct tt_hit *hit, const struct tt_item_kind *kind,
			  struct tt_span *span)
{
	span->work = kind->work;
	span->direction = kind->direction;
	span->bytes = kind->bytes;
	span->name = tt_names_text(&hit->analysis->kernels.names, kind->name.number);
	span->guessed = kind->name.guessed;
	span->stream.number = kind->stream_number;
	span->stream.device = kind->device;
	if (!kind->stream)
		return;
	span->stream.id = kind->stream->id;
	span->stream.context = kind->stream->id > TT_THREAD_STREAM ? 0 : kind->stream->context;
	span->stream.thread = kind->stream->thread;
}

/* What is open at the end of a capture has lasted until then, unless its exit was lost. */
static uint64_t unseen_end(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct tt_analysis *analysis = hit->analysis;

	if (analysis->capturing || hit->process->losses != analysis->losses)
		return call->end;
	return TT_MAX(call->end, tt_vector_last(&analysis->captures)->end_ns);
}

static bool is_shown(const struct tt_hit *hit, const struct tt_call *call, enum tt_ending ending,
		     bool was_span)
{
	if (is_step(call))
		return ending != TT_DISMISSED && !tt_call_denies(call, TT_OPERAND_OK) &&
		       !tt_step_is_inner(hit->thread, call);
	if (call->span || !was_span || ending != TT_DROPPED)
		return call->span;
	return call->known->spec.event == TT_EVENT_OP || !call->device.ignored;
}

static enum tt_span_end ending_of(const struct tt_call *call, enum tt_ending ending)
{
	if (ending == TT_DROPPED)
		return TT_SPAN_UNFINISHED;
	if (ending != TT_RETURNED)
		return TT_SPAN_UNWOUND;
	return call->cut_short ? TT_SPAN_JUMPED : TT_SPAN_RETURNED;
}

/* A collector tells of its run much later. */
static int remember_enqueue(const struct tt_hit *hit, const struct tt_call *call,
			    const struct tt_span *span)
{
	struct tt_driver *driver = call->device.driver;

	if (span->kind != TT_SPAN_ENQUEUE || span->ending != TT_SPAN_RETURNED || span->recorded ||
	    !driver->timed || !driver->shares_clock)
		return 0;
	return tt_enqueues_add(&driver->enqueues,
			       (struct tt_enqueue){ .start = span->start,
						    .end = span->end,
						    .frame = call->frame,
						    .tid = tt_map_key(hit->thread) });
}

int tt_observe_call(const struct tt_hit *hit, const struct tt_call *call, enum tt_ending ending,
		    bool was_span)
{
	const struct tt_probe_spec *spec = &call->known->spec;
	struct tt_item_kind kind;
	struct tt_span span;

	if (!is_shown(hit, call, ending, was_span))
		return 0;
	span = (struct tt_span){
		.ending = ending_of(call, ending),
		.start = call->start,
		.end = ending == TT_DROPPED ? unseen_end(hit, call) : call->end,
		.self_ns = call->self_ns,
		.node = "",
	};
	if (spec->event == TT_EVENT_OP) {
		span.kind = TT_SPAN_OP;
		span.name = op_name(hit, call->op);
		span.node = tt_names_text(&hit->analysis->ops.node_names, call->node);
	} else if (spec->event == TT_EVENT_STEP) {
		span.kind = TT_SPAN_STEP;
		span.name = spec->space;
	} else {
		span.kind = spec->event == TT_EVENT_SYNC ? TT_SPAN_SYNC : TT_SPAN_ENQUEUE;
		kind = tt_work_kind(hit, call);
		tt_call_evaluate(call, TT_OPERAND_SIZE, &kind.bytes);
		describe_work(hit, &kind, &span);
		span.recorded = span.kind == TT_SPAN_ENQUEUE && kind.stream && kind.stream->graph;
		if (call->node)
			span.name = op_name(hit, call->node);
	}
	return remember_enqueue(hit, call, &span)
		       ?: tell_of_thread(hit, span, call - hit->thread->calls.items);
}

int tt_observe_pause(const struct tt_hit *hit, uint64_t start, uint64_t end)
{
	struct tt_span span = { .kind = TT_SPAN_PAUSE,
				.start = start,
				.end = end,
				.name = op_name(hit, hit->thread->pause_name),
				.node = "" };

	return tell_of_thread(hit, span, hit->thread->calls.count);
}

int tt_observe_run(const struct tt_hit *hit, const struct tt_item_kind *kind, uint64_t start,
		   uint64_t end)
{
	struct tt_span span = { .process = tt_subject_of(hit->process),
				.kind = TT_SPAN_DEVICE,
				.tid = kind->enqueuer,
				.start = start,
				.end = end,
				.node = "",
				.enqueued_at = kind->enqueued_at };

	describe_work(hit, kind, &span);
	return tt_observer_tell(hit->analysis, span, &span);
}
