/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * No probe sees a stream go away, and a thread's own goes with its thread. So one that has nothing
 * left to do soon leaves the list that each call on the default stream walks, until its next use.
 * Once many new streams have come since its last use, it leaves the table too.
 */
#include "analysis/device/idle_streams.h"

#define LOOKUPS_PER_UNLISTING 256
#define ARRIVALS_PER_RETIRING (TT_MAX_STREAMS / 4)
#define ARRIVALS_TO_RETIRE (TT_MAX_STREAMS / 2)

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

void tt_driver_use_stream(const struct tt_process *process, struct tt_driver *driver,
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
