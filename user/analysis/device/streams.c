/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/streams.h"

#include "analysis/core/coverage.h"

#define LOOKUPS_PER_UNLISTING 256
#define ARRIVALS_PER_RETIRING (TT_MAX_STREAMS / 4)
#define ARRIVALS_TO_RETIRE (TT_MAX_STREAMS / 2)

#define DEVICE_FIELDS                                                      \
	(TT_BIT(TT_FIELD_ENQUEUE_BEGINS) | TT_BIT(TT_FIELD_ENQUEUE_ENDS) | \
	 TT_BIT(TT_FIELD_WAITS) | TT_BIT(TT_FIELD_NOTIFICATIONS))
#define TOO_MANY_STREAMS                                                                         \
	"more streams were in use than can be followed, so their order and graph captures went " \
	"unseen"

static void touch(const struct tt_driver *driver, struct tt_stream *stream)
{
	if (!stream)
		return;
	stream->last_lookup = driver->lookups;
	stream->last_arrival = driver->arrivals;
}

/* The streams that they are on stay; those that they merely came after need not. */
static void visit_open_calls(const struct tt_process *process, const struct tt_driver *driver)
{
	tt_map_each(struct tt_thread, thread, &process->threads)
		tt_vector_each(call, &thread->calls) {
			struct tt_device_call *device = tt_device_call(call);

			if (!(tt_call_event_bit(call) & TT_STREAM_EVENTS) ||
			    device->driver != driver)
				continue;
			touch(driver, device->stream);
			touch(driver, device->graph);
			tt_clock_trim(&device->clock);
		}
}

static bool is_idle(const struct tt_driver *driver, const struct tt_stream *stream)
{
	return stream->last_lookup != driver->lookups && !stream->graph &&
	       stream->completed.items == stream->submitted.items &&
	       tt_clock_is_reached(&stream->after);
}

static bool is_due(const struct tt_driver *driver, const struct tt_stream *stream)
{
	return stream && stream->id != TT_DEFAULT_STREAM && stream != &driver->retired &&
	       driver->arrivals - stream->last_arrival >= ARRIVALS_TO_RETIRE &&
	       is_idle(driver, stream);
}

static void unlist(struct tt_driver *driver)
{
	for (size_t i = driver->dependent.count; i--;) {
		struct tt_stream **slot = &driver->dependent.items[i];

		if (!is_idle(driver, *slot))
			continue;
		(*slot)->listed = false;
		*slot = driver->dependent.items[--driver->dependent.count];
	}
}

/* An event of a stream that is gone is as one from before the window. */
static void detach_handles(struct tt_driver *driver)
{
	tt_map_each(struct tt_handle, handle, &driver->handles) {
		tt_clock_trim(&handle->clock);
		if (is_due(driver, handle->stream)) {
			handle->stream = NULL;
			handle->placed = false;
		}
		if (is_due(driver, handle->graph))
			handle->graph = NULL;
		if (is_due(driver, handle->kind.stream))
			handle->kind.stream = &driver->retired;
	}
}

static void retire(struct tt_driver *driver)
{
	struct tt_stream *sums = &driver->retired;

	tt_map_each(struct tt_stream, stream, &driver->streams) {
		touch(driver, stream->graph);
		tt_clock_trim(&stream->after);
	}
	detach_handles(driver);
	sums->device = TT_UNKNOWN_DEVICE;
	tt_map_each(struct tt_stream, stream, &driver->streams) {
		if (!is_due(driver, stream))
			continue;
		sums->begins += stream->begins;
		sums->ends += stream->ends;
		sums->syncs += stream->syncs;
		sums->waits += stream->waits;
		sums->device_ns += stream->device_ns;
		tt_vector_clear(&stream->after);
		tt_map_remove(&driver->streams, stream);
	}
}

/*
 * Notes a use of @stream, or of a new one if NULL. Other streams may go away.
 *
 * No probe sees a stream go away, and a thread's own goes with its thread. So one that has nothing
 * left to do soon leaves the list that each call on the default stream walks, until its next use.
 * Once many new streams have come since its last use, it leaves the table too.
 */
static void use_stream(const struct tt_process *process, struct tt_driver *driver,
		       struct tt_stream *stream)
{
	bool retires = !stream && !(++driver->arrivals % ARRIVALS_PER_RETIRING);

	driver->lookups++;
	touch(driver, stream);
	if (!retires && (driver->lookups % LOOKUPS_PER_UNLISTING || !driver->dependent.count))
		return;
	visit_open_calls(process, driver);
	unlist(driver);
	if (retires)
		retire(driver);
}

/* A default stream is one for each context. Its key has the top bit, which no handle has. */
static uint64_t key_of(const struct tt_stream *stream)
{
	if (stream->id > TT_THREAD_STREAM)
		return stream->id;
	return (stream->context * 0x9e3779b97f4a7c15ULL + stream->thread) | UINT64_C(1) << 63;
}

static bool identify(const struct tt_driver *driver, const struct tt_hit *hit,
		     const struct tt_call *call, struct tt_stream *stream)
{
	if (!hit->record || !tt_call_evaluate(call, TT_OPERAND_STREAM, &stream->id))
		return false;
	if (!stream->id)
		stream->id = call->thread_stream ? TT_THREAD_STREAM : TT_DEFAULT_STREAM;
	stream->context = tt_driver_current_context(driver, hit->record->thread);
	stream->thread = stream->id == TT_THREAD_STREAM ? hit->record->thread : 0;
	return true;
}

struct tt_stream *tt_driver_default_stream(const struct tt_driver *driver, uint64_t context)
{
	return tt_map_find(&driver->streams, key_of(&(struct tt_stream){ .id = TT_DEFAULT_STREAM,
									 .context = context }));
}

static int set_dependent(struct tt_driver *driver, struct tt_stream *stream, bool dependent)
{
	stream->dependent = dependent;
	if (stream->listed == dependent)
		return 0;
	stream->listed = dependent;
	if (dependent)
		return tt_vector_push(&driver->dependent, stream);
	for (size_t i = driver->dependent.count; i--;)
		if (driver->dependent.items[i] == stream)
			tt_vector_remove(&driver->dependent, i);
	return 0;
}

int tt_driver_stream(const struct tt_hit *hit, const struct tt_call *call, struct tt_stream **out)
{
	struct tt_driver *driver = tt_driver_of(hit->process, call->known);
	struct tt_stream wanted = { .device = TT_UNKNOWN_DEVICE }, *stream;

	*out = NULL;
	if (!driver)
		return -ENOMEM;
	if (!identify(driver, hit, call, &wanted))
		return 0;
	stream = tt_map_find(&driver->streams, key_of(&wanted));
	use_stream(hit->process, driver, stream);
	if (!stream && tt_map_count(&driver->streams) == TT_MAX_STREAMS) {
		tt_coverage_lower(hit->process, DEVICE_FIELDS, TT_PARTIAL, TOO_MANY_STREAMS);
		return 0;
	}
	if (!stream) {
		stream = tt_map_obtain(&driver->streams, key_of(&wanted), sizeof(*stream));
		if (!stream)
			return -ENOMEM;
		*stream = wanted;
		stream->last_arrival = driver->arrivals;
	}
	if (stream->device == TT_UNKNOWN_DEVICE)
		stream->device = tt_driver_device(hit, call);
	*out = stream;
	return set_dependent(driver, stream, stream->dependent || stream->thread);
}

static bool is_capturing(const struct tt_driver *driver, const struct tt_hit *hit,
			 const struct tt_call *call)
{
	struct tt_stream wanted = { 0 };
	const struct tt_stream *stream;

	if (!driver || !identify(driver, hit, call, &wanted))
		return false;
	stream = tt_map_find(&driver->streams, key_of(&wanted));
	if (!stream && tt_map_count(&driver->streams) == TT_MAX_STREAMS)
		tt_coverage_lower(hit->process, tt_fields_with_pairings(call->known->fields),
				  TT_PARTIAL, TOO_MANY_STREAMS);
	return stream && stream->graph;
}

bool tt_driver_is_capturing(const struct tt_hit *hit, const struct tt_call *call)
{
	return is_capturing(tt_driver_find(hit->process, call->known), hit, call);
}

bool tt_any_driver_is_capturing(const struct tt_hit *hit, const struct tt_call *call)
{
	tt_map_each(const struct tt_driver, driver, tt_drivers_of(hit->process))
		if (is_capturing(driver, hit, call))
			return true;
	return false;
}

/* A handle may be that of a stream which is gone, and whose work will never be heard of. */
static int exit_stream(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_stream *stream = NULL;
	int result = tt_call_succeeded(call) ? tt_driver_stream(hit, call, &stream) : 0;
	struct tt_driver *driver;

	if (!stream || stream->id <= TT_THREAD_STREAM)
		return result;
	driver = tt_driver_of(hit->process, call->known);
	stream->completed = stream->submitted;
	stream->context = tt_driver_current_context(driver, hit->record->thread);
	stream->device = tt_driver_device(hit, call);
	stream->unordered = tt_call_value(call, TT_OPERAND_UNORDERED);
	stream->graph = NULL;
	tt_vector_clear(&stream->after);
	return set_dependent(driver, stream, tt_call_denies(call, TT_OPERAND_INDEPENDENT));
}

static int exit_graph(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_stream *origin = NULL;
	int result = tt_call_succeeded(call) ? tt_driver_stream(hit, call, &origin) : 0;

	if (!origin)
		return result;
	if (call->known->spec.event == TT_EVENT_GRAPH_BEGIN) {
		origin->graph = origin;
		return 0;
	}
	if (!origin->graph && !origin->has_captured && origin->begins)
		tt_coverage_lower(hit->process,
				  TT_BIT(TT_FIELD_ENQUEUE_BEGINS) | TT_BIT(TT_FIELD_ENQUEUE_ENDS) |
					  TT_BIT(TT_FIELD_WAITS),
				  TT_INFERRED,
				  "a graph's capture began before the window, and its calls were "
				  "taken for work: the count can be too high");
	origin->has_captured = true;
	tt_map_each(struct tt_stream, stream, &tt_driver_of(hit->process, call->known)->streams)
		if (stream->graph == origin)
			stream->graph = NULL;
	return 0;
}

static int compare_streams(const void *left, const void *right)
{
	const struct tt_stream_row *a = left, *b = right;
	int order = TT_COMPARE(b->begins, a->begins) ?: TT_COMPARE(a->pid, b->pid);

	return order ?: TT_COMPARE(a->id, b->id) ?: TT_COMPARE(a->thread, b->thread);
}

static void report_stream(const struct tt_process *process, const struct tt_stream *stream,
			  struct tt_report *report)
{
	struct tt_stream_row row = { process->pid,   stream->id,     stream->thread,
				     stream->device, stream->begins, stream->ends,
				     stream->syncs,  stream->waits,  stream->device_ns };

	if (row.begins || row.syncs || row.waits)
		tt_report_add(report, streams, row);
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	tt_map_each(const struct tt_driver, driver, tt_drivers_of(process)) {
		tt_map_each(const struct tt_stream, stream, &driver->streams)
			report_stream(process, stream, report);
		report_stream(process, &driver->retired, report);
	}
}

static void finish_rows(const struct tt_analysis *analysis, struct tt_report *report)
{
	uint64_t device_ns = 0;

	(void)analysis;
	tt_vector_sort(&report->streams, compare_streams);
	tt_vector_each(row, &report->streams)
		device_ns += row->device_ns;
	tt_domain_expect_sum(&report->domains[TT_DOMAIN_STREAM_TIMES], (double)device_ns,
			     (double)report->summary.total_kernel_ns, TT_UNNAMED_STREAMS);
}

const struct tt_reducer tt_streams_reducer = {
	.calls = {
		{ TT_ON(STREAM), .exit = exit_stream },
		{ TT_ON(GRAPH_BEGIN) | TT_ON(GRAPH_END), .exit = exit_graph },
	},
	.report_process = report_process,
	.report = finish_rows,
};
