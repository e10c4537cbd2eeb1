/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/spans.h"

#include "analysis/core/observe.h"

enum tt_direction tt_direction_of(const struct tt_call *call)
{
	uint64_t direction = tt_call_value(call, TT_OPERAND_DIRECTION);

	return direction < TT_DIRECTION_COUNT ? direction : TT_DIRECTION_UNKNOWN;
}

struct tt_item_kind tt_item_kind_of(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);

	return (struct tt_item_kind){ .work = call->known->spec.work,
				      .direction = tt_direction_of(call),
				      .name = device->name,
				      .stream = device->stream,
				      .enqueued_at = call->start,
				      .enqueuer = tt_map_key(hit->thread) };
}

static void describe_work(const struct tt_hit *hit, const struct tt_item_kind *kind,
			  struct tt_span *span)
{
	span->work = kind->work;
	span->direction = kind->direction;
	span->bytes = kind->bytes;
	span->name = tt_kernels_text(hit->analysis, kind->name);
	span->guessed = kind->name.guessed;
	span->stream.number = kind->stream_number;
	span->stream.device = kind->device;
	if (!kind->stream)
		return;
	span->stream.id = kind->stream->id;
	span->stream.context = kind->stream->id > TT_THREAD_STREAM ? 0 : kind->stream->context;
	span->stream.thread = kind->stream->thread;
}

int tt_observe_device_call(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_span span = { .kind = call->known->spec.event == TT_EVENT_SYNC
						? TT_SPAN_SYNC
						: TT_SPAN_ENQUEUE };
	struct tt_item_kind kind = tt_item_kind_of(hit, call);
	struct tt_driver *driver = tt_device_call(call)->driver;
	uint32_t backend = tt_device_call(call)->backend;

	tt_call_evaluate(call, TT_OPERAND_SIZE, &kind.bytes);
	describe_work(hit, &kind, &span);
	span.recorded = span.kind == TT_SPAN_ENQUEUE && kind.stream && kind.stream->graph;
	if (backend)
		span.name = tt_op_name(hit->analysis, backend);
	tt_observe_call(hit, call, span);
	/* A collector tells of its run much later. */
	if (span.kind != TT_SPAN_ENQUEUE || call->ending != TT_RETURNED || call->cut_short ||
	    span.recorded || !driver->timed || !driver->shares_clock)
		return 0;
	return tt_enqueues_add(
		&driver->enqueues,
		(struct tt_enqueue){ call->start, call->end, call->frame, kind.enqueuer, 0 });
}

void tt_observe_run(const struct tt_hit *hit, const struct tt_item_kind *kind, uint64_t start,
		    uint64_t end)
{
	struct tt_span span = { .kind = TT_SPAN_DEVICE,
				.tid = kind->enqueuer,
				.start = start,
				.end = end,

				.enqueued_at = kind->enqueued_at };

	describe_work(hit, kind, &span);
	tt_observe_span(hit->process, &span);
}
