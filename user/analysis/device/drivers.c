/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The tables of streams and handles, and their lives. */
#include "analysis/core/stream.h"

#define DEVICE_FIELDS                                                      \
	(TT_BIT(TT_FIELD_ENQUEUE_BEGINS) | TT_BIT(TT_FIELD_ENQUEUE_ENDS) | \
	 TT_BIT(TT_FIELD_WAITS) | TT_BIT(TT_FIELD_NOTIFICATIONS))
#define TOO_MANY_STREAMS                                                                         \
	"more streams were in use than can be followed, so their order and graph captures went " \
	"unseen"

struct tt_driver *tt_driver_of(const struct tt_hit *hit, const struct tt_known_spec *known)
{
	return tt_map_obtain(&hit->process->drivers, known->spec.pack, sizeof(struct tt_driver));
}

void *tt_driver_remember(struct tt_map *map, uint64_t key, size_t size)
{
	if (tt_map_count(map) == TT_MAX_HANDLES && !tt_map_find(map, key))
		tt_map_remove(map, tt_map_oldest(map));
	return tt_map_obtain(map, key, size);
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

int tt_driver_set_dependent(struct tt_driver *driver, struct tt_stream *stream, bool dependent)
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
	struct tt_driver *driver = tt_driver_of(hit, call->known);
	struct tt_stream wanted = { .device = TT_UNKNOWN_DEVICE }, *stream;

	*out = NULL;
	if (!driver)
		return -ENOMEM;
	if (!identify(driver, hit, call, &wanted))
		return 0;
	stream = tt_map_find(&driver->streams, key_of(&wanted));
	tt_driver_use_stream(hit->process, driver, stream);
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
	return tt_driver_set_dependent(driver, stream, stream->dependent || stream->thread);
}

bool tt_driver_is_capturing(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct tt_driver *driver =
		tt_map_find(&hit->process->drivers, call->known->spec.pack);
	struct tt_stream wanted = { 0 };
	const struct tt_stream *stream;

	if (!driver || !identify(driver, hit, call, &wanted))
		return false;
	stream = tt_map_find(&driver->streams, key_of(&wanted));
	if (!stream && tt_map_count(&driver->streams) == TT_MAX_STREAMS)
		tt_coverage_lower(hit->process, tt_coverage_with_pairings(call->known->fields),
				  TT_PARTIAL, TOO_MANY_STREAMS);
	return stream && stream->graph;
}

struct tt_handle *tt_driver_handle(struct tt_driver *driver, uint64_t id)
{
	struct tt_handle *oldest = tt_map_oldest(&driver->handles);

	if (tt_map_count(&driver->handles) == TT_MAX_HANDLES && !tt_map_find(&driver->handles, id))
		tt_vector_clear(&oldest->clock);
	return tt_driver_remember(&driver->handles, id, sizeof(struct tt_handle));
}

static void settle(struct tt_driver *driver, bool renewed)
{
	tt_map_each(struct tt_stream, stream, &driver->streams) {
		stream->completed = stream->submitted;
		stream->graph = NULL;
		/* Its handle may stand for another kind of stream by the next capture. */
		stream->dependent = stream->listed = stream->unordered = false;
		tt_vector_clear(&stream->after);
	}
	tt_map_each(struct tt_handle, handle, &driver->handles)
		tt_vector_clear(&handle->clock);
	tt_map_clear(&driver->handles);
	tt_map_clear(&driver->threads);
	tt_vector_clear(&driver->dependent);
	tt_vector_clear(&driver->awaited);
	tt_vector_clear(&driver->enqueues);
	if (!renewed)
		return;
	tt_map_clear(&driver->contexts);
	tt_map_clear(&driver->kernels);
	driver->first_context = 0;
	driver->timed = false;
}

void tt_drivers_settle(struct tt_map *drivers, bool renewed)
{
	tt_map_each(struct tt_driver, driver, drivers)
		settle(driver, renewed);
}

void tt_drivers_clear(struct tt_map *drivers)
{
	tt_map_each(struct tt_driver, driver, drivers) {
		settle(driver, true);
		tt_map_clear(&driver->streams);
	}
	tt_map_clear(drivers);
}

static int compare_streams(const void *left, const void *right)
{
	const struct tt_stream_row *a = left, *b = right;

	if (a->begins != b->begins)
		return TT_COMPARE(b->begins, a->begins);
	if (a->pid != b->pid)
		return TT_COMPARE(a->pid, b->pid);
	return TT_COMPARE(a->id, b->id) ?: TT_COMPARE(a->thread, b->thread);
}

static int report_stream(const struct tt_process *process, const struct tt_stream *stream,
			 struct tt_report *report)
{
	struct tt_stream_row row = { process->pid,   stream->id,     stream->thread,
				     stream->device, stream->begins, stream->ends,
				     stream->syncs,  stream->waits,  stream->device_ns };

	return row.begins || row.syncs || row.waits ? tt_vector_push(&report->streams, row) : 0;
}

static int report_streams(const struct tt_process *process, const struct tt_driver *driver,
			  struct tt_report *report)
{
	tt_map_each(const struct tt_stream, stream, &driver->streams)
		if (report_stream(process, stream, report))
			return -ENOMEM;
	return report_stream(process, &driver->retired, report);
}

int tt_drivers_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_map_each(const struct tt_process, process, &analysis->processes)
		tt_map_each(const struct tt_driver, driver, &process->drivers)
			if (report_streams(process, driver, report))
				return -ENOMEM;
	tt_vector_sort(&report->streams, compare_streams);
	return 0;
}
