/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/ordering.h"

#include "analysis/core/coverage.h"
#include "analysis/device/spans.h"
#include "analysis/device/streams.h"

#define UNSEEN_EVENT                                                                             \
	"some waits were for events from before the window, which may be of the same stream or " \
	"of none: the count can be too high"
#define DEDUCED_CALLBACKS                                                                          \
	"a callback counts once the work before it is known to be complete: the count can be too " \
	"low"

/* Within one pack the outer layer is the act. Across packs it is the inner one: the driver's. */
static void choose_layer(const struct tt_hit *hit, struct tt_call *call)
{
	for (struct tt_call *outer = hit->thread->calls.items; outer < call; outer++) {
		/* A query is no layer of an act: what runs in it is the program's callback. */
		if (!(tt_call_event_bit(outer) & TT_STREAM_EVENTS) || outer->transparent ||
		    outer->lingering || outer->known->spec.event == TT_EVENT_QUERY)
			continue;
		if (outer->known->spec.pack == call->known->spec.pack)
			tt_device_call(call)->ignored = true;
		else if (outer->known->spec.event == call->known->spec.event)
			tt_device_call(outer)->ignored = true;
	}
}

static int read_handles(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	const struct tt_probe_spec *spec = &call->known->spec;
	const struct tt_record *record = hit->record;
	uint64_t handle;

	if (!(spec->flags & TT_PROBE_READS_HANDLES)) {
		if (spec->event == TT_EVENT_ENQUEUE || spec->event == TT_EVENT_RECORD ||
		    !tt_call_evaluate(call, TT_OPERAND_HANDLE, &handle))
			return 0;
		return tt_vector_push(&device->handles, handle);
	}
	device->list_unread = !tt_hit_has_attachment(hit);
	for (size_t i = 0; !device->list_unread && i < record->attached / sizeof(handle); i++)
		if (tt_vector_push(&device->handles, record->values[record->count + i]))
			return -ENOMEM;
	return 0;
}

static const struct tt_handle *placed_handle(const struct tt_device_call *call, size_t index)
{
	const struct tt_handle *handle =
		tt_map_find(&call->driver->handles, call->handles.items[index]);

	return handle && handle->placed ? handle : NULL;
}

static bool repeats_a_stream(const struct tt_device_call *call, size_t index,
			     const struct tt_stream *stream)
{
	while (index--) {
		const struct tt_handle *earlier = placed_handle(call, index);

		if (earlier && earlier->stream == stream)
			return true;
	}
	return false;
}

static int resolve_handles(struct tt_device_call *call)
{
	for (size_t i = 0; i < call->handles.count; i++) {
		const struct tt_handle *handle = placed_handle(call, i);

		if (!handle) {
			call->waits_for_unseen = true;
			continue;
		}
		if (handle->graph && handle->graph->graph)
			call->graph = handle->graph;
		if (handle->stream && handle->stream != call->stream &&
		    !repeats_a_stream(call, i, handle->stream))
			call->waits++;
		if (tt_clock_join(&call->clock, &handle->clock))
			return -ENOMEM;
	}
	return 0;
}

int tt_ordering_enter(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);

	device->driver = tt_driver_of(hit->process, call->known);
	if (!device->driver)
		return -ENOMEM;
	device->ignored = tt_coverage_owner(hit->process, call->known);
	choose_layer(hit, call);
	if (tt_driver_stream(hit, call, &device->stream) || read_handles(hit, call))
		return -ENOMEM;
	return resolve_handles(device);
}

/* The default stream and the streams that depend on it wait for one another unasked. */
static int join_implicit(tt_clock *clock, const struct tt_driver *driver,
			 const struct tt_stream *stream)
{
	struct tt_stream *legacy;

	if (stream->id == TT_DEFAULT_STREAM) {
		tt_vector_each(other, &driver->dependent)
			if ((*other)->context == stream->context &&
			    tt_clock_join_stream(clock, *other))
				return -ENOMEM;
		return 0;
	}
	legacy = stream->dependent ? tt_driver_default_stream(driver, stream->context) : NULL;
	return legacy ? tt_clock_join_stream(clock, legacy) : 0;
}

int tt_ordering_await_stream(struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	enum tt_event event = call->known->spec.event;
	bool adds_work = event == TT_EVENT_ENQUEUE || event == TT_EVENT_RECORD;

	if (!device->stream || (device->stream->unordered && adds_work &&
				(event == TT_EVENT_ENQUEUE || device->handles.count)))
		return 0;
	if ((adds_work || device->stream->id == TT_DEFAULT_STREAM) &&
	    join_implicit(&device->clock, device->driver, device->stream))
		return -ENOMEM;
	return tt_clock_join_stream(&device->clock, device->stream);
}

int tt_ordering_apply(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	struct tt_stream *stream = device->stream;
	uint64_t waits = device->waits + device->waits_for_unseen;

	if (stream && device->graph)
		stream->graph = device->graph;
	if (stream && stream->graph)
		return 0;
	if (device->waits_for_unseen)
		tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_WAITS), TT_INFERRED, UNSEEN_EVENT);
	if (device->list_unread)
		tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_WAITS), TT_PARTIAL,
				  "some lists of events were too long to read");
	hit->process->summary.total_waits += waits;
	if (!stream)
		return 0;
	stream->waits += waits;
	return join_implicit(&stream->after, device->driver, stream)
		       ?: tt_clock_join(&stream->after, &device->clock);
}

void tt_ordering_expect_callback(const struct tt_hit *hit)
{
	tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_NOTIFICATIONS), TT_INFERRED,
			  DEDUCED_CALLBACKS);
}

void tt_ordering_reach_handle(const struct tt_hit *hit, struct tt_handle *handle)
{
	hit->process->summary.total_notifications += handle->callbacks;
	handle->callbacks = 0;
	handle->reached = true;
}

/* An event with callbacks cannot go away before they have fired. */
void tt_ordering_renew_handle(const struct tt_hit *hit, struct tt_handle *handle)
{
	hit->process->summary.total_notifications += handle->callbacks;
	tt_vector_clear(&handle->clock);
	*handle = (struct tt_handle){ 0 };
}

int tt_ordering_place_handle(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	uint64_t id = tt_call_value(call, TT_OPERAND_HANDLE);
	struct tt_handle *handle;

	if (!id)
		return 0;
	handle = tt_driver_handle(device->driver, id);
	if (!handle)
		return -ENOMEM;
	if (handle->submitted_at < call->start)
		tt_ordering_renew_handle(hit, handle);
	handle->placed = true;
	handle->stream = device->stream;
	handle->graph = device->stream ? device->stream->graph : NULL;
	handle->follows_clock =
		device->stream && !device->stream->unordered && !handle->submitted_at;
	return handle->graph ? 0 : tt_clock_join(&handle->clock, &device->clock);
}

bool tt_handle_is_reached(const struct tt_handle *handle)
{
	return handle->reached || (handle->follows_clock && tt_clock_is_reached(&handle->clock));
}

void tt_ordering_reach(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	struct tt_driver *driver = device->driver;
	struct tt_progress news = tt_clock_reach(&device->clock);
	bool names_them = call->known->spec.event != TT_EVENT_ENQUEUE;

	hit->process->summary.total_enqueue_ends += news.items;
	hit->process->summary.total_notifications += news.callbacks;
	driver->records_owed += (int64_t)news.kernels;
	for (size_t i = 0; names_them && i < device->handles.count; i++) {
		struct tt_handle *handle = tt_map_find(&driver->handles, device->handles.items[i]);

		if (handle)
			tt_ordering_reach_handle(hit, handle);
	}
	for (size_t i = driver->awaited.count; i--;) {
		struct tt_handle *handle = tt_map_find(&driver->handles, driver->awaited.items[i]);

		if (handle && tt_handle_is_reached(handle))
			tt_ordering_reach_handle(hit, handle);
		if (!handle || !handle->callbacks)
			driver->awaited.items[i] = driver->awaited.items[--driver->awaited.count];
	}
}

int tt_ordering_exit(const struct tt_hit *hit, struct tt_call *call, tt_call_fn *act)
{
	struct tt_device_call *device = tt_device_call(call);
	/* The device may run an item inside its enqueue, and the item may throw. */
	bool taken =
		(call->ending == TT_CAUGHT || call->ending == TT_ABANDONED) && device->submitted;
	bool counts = (tt_call_succeeded(call) || taken) && device->driver && !device->ignored;
	bool unfinished = call->span && call->ending == TT_DROPPED && !device->ignored;
	int result = counts ? act(hit, call) : 0;

	if (counts && call->cut_short)
		tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_WALLCLOCK), TT_PARTIAL,
				  "some copies or syncs ended in a jump through a pointer, after "
				  "which their time is unseen");
	call->span &= counts;
	if (call->span)
		tt_process_add_span(hit->process, call->start, call->end);
	if (hit->analysis->observer && !result && (call->span || unfinished))
		result = tt_observe_device_call(hit, call);
	tt_vector_clear(&device->clock);
	tt_vector_clear(&device->handles);
	return result;
}
