/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/work.h"

#include "analysis/core/coverage.h"
#include "analysis/core/reducer.h"
#include "analysis/device/ordering.h"
#include "analysis/device/spans.h"
#include "analysis/device/syncs.h"
#include "analysis/ops/ops.h"
#include "base/pattern.h"

#define DEDUCED_ENDS                                                                              \
	"an item counts as ended once a sync, a query or a blocking call shows it complete: the " \
	"count can be too low, or too high if several devices were in use before the window"
#define CALL_FOR_COPY                                                                          \
	"the time of a blocking copy is that of its call, which includes waiting for earlier " \
	"work: it can be too high"
#define UNTIMED_COPIES "asynchronous copies have no time without timing on the device"
#define UNKNOWN_COPIES \
	"some blocking copies have no known direction, and those from the device are syncs"
#define UNSEEN_BACKEND \
	"work went through a pointer to a backend that is not probed, and what that did is unseen"
#define UNTIED_RUNS \
	"some runs on the device could not be tied to their calls: counts can be too low"
#define ORDERING_FIELDS (TT_BIT(TT_FIELD_HOST_SYNCS) | TT_BIT(TT_FIELD_WAITS))

struct work {
	/* Of the last item to end long after its enqueue; the first is 0 for before the window. */
	uint64_t late_enqueued_at, late_ended_at;
};

TT_ANALYSIS_STATE(work, uint64_t, opaque_graphs);
TT_PROCESS_STATE(work, struct work, work_of);
TT_CALL_STATE(struct tt_kernel_name, name_of); /* of a kernel_name */
TT_CALL_STATE(bool, is_other_kind);	       /* of a device_end: its name shows that */

uint64_t tt_work_late_end(const struct tt_process *process, uint64_t time)
{
	return work_of(process)->late_enqueued_at <= time ? work_of(process)->late_ended_at : 0;
}

bool tt_work_runs_older_item(const struct tt_process *process, uint64_t time, uint32_t tid)
{
	tt_map_each(const struct tt_driver, driver, tt_drivers_of(process))
		tt_map_each(const struct tt_handle, handle, &driver->handles)
			if (handle->began_at && !handle->reached &&
			    (handle->submitted_at <= time || handle->submitter == tid))
				return true;
	return false;
}

static bool crosses_the_bus(enum tt_direction direction)
{
	return direction != TT_DEVICE_TO_DEVICE && direction != TT_HOST_TO_HOST;
}

static void time_copy(const struct tt_hit *hit, enum tt_direction direction, uint64_t duration)
{
	struct tt_copy_row *row = tt_kernels_copy_row(hit->analysis, direction);

	row->timed++;
	row->total_ns += duration;
	if (crosses_the_bus(direction))
		hit->process->summary.total_memcpy_ns += duration;
}

int tt_work_ran(const struct tt_hit *hit, const struct tt_item_kind *kind, uint64_t start,
		uint64_t end, bool is_new)
{
	uint64_t duration = end - TT_MIN(start, end);
	struct work *work = work_of(hit->process);
	struct tt_kernel_row *row;

	if (hit->analysis->observer)
		tt_observe_run(hit, kind, end - duration, end);
	tt_process_add_span(hit->process, end - duration, end);
	/* A collector's run may be new, and yet have no known enqueue. */
	if ((kind->enqueued_at || !hit->process->collector) &&
	    kind->enqueued_at + TT_LATE_ITEM <= end) {
		work->late_enqueued_at = kind->enqueued_at;
		work->late_ended_at = end;
	}
	if (kind->stream)
		kind->stream->device_ns += duration;
	if (kind->work == TT_WORK_COPY)
		time_copy(hit, kind->direction, duration);
	if (kind->work != TT_WORK_KERNEL)
		return 0;
	row = tt_kernels_row(hit->analysis, kind->name);
	if (!row)
		return -ENOMEM;
	row->count += is_new;
	row->timed++;
	row->total_ns += duration;
	hit->process->summary.total_kernel_ns += duration;
	return 0;
}

/* The name that was read at this hook, if there is one and it is like what the pack expects. */
static bool read_name(const struct tt_hit *hit, char name[TT_LONG_ATTACHMENT + 1])
{
	const struct tt_probe_spec *spec = &hit->hook->known->spec;
	const struct tt_record *record = hit->record;

	if (!(spec->flags & TT_PROBE_READS_NAME) || !tt_hit_has_attachment(hit))
		return false;
	memcpy(name, &record->values[record->count], record->attached);
	name[record->attached] = '\0';
	return !*spec->name_like || tt_pattern_match(spec->name_like, name, NULL);
}

static int name_kernel(const struct tt_hit *hit, struct tt_kernel_name *name)
{
	char text[TT_LONG_ATTACHMENT + 1];

	if (!read_name(hit, text))
		return 0;
	return tt_kernels_name(hit->analysis, text, sizeof(text),
			       hit->hook->known->spec.flags & TT_PROBE_GUESS, name);
}

static const struct tt_kernel_name *known_name(const struct tt_driver *driver,
					       const struct tt_call *call, enum tt_operand operand)
{
	uint64_t kernel;

	return tt_call_evaluate(call, operand, &kernel) ? tt_map_find(&driver->kernels, kernel)
							: NULL;
}

/* The innermost open enqueue of the same pack. */
static struct tt_call *open_enqueue(const struct tt_thread *thread,
				    const struct tt_known_spec *known)
{
	for (size_t depth = thread ? thread->calls.count : 0; depth--;) {
		struct tt_call *call = &thread->calls.items[depth];

		if (call->known->spec.event == TT_EVENT_ENQUEUE &&
		    call->known->spec.pack == known->spec.pack && !call->transparent &&
		    !call->lingering && !tt_device_call(call)->ignored)
			return call;
	}
	return NULL;
}

static void prefer(struct tt_kernel_name *name, struct tt_kernel_name other)
{
	if (other.number && (!name->number || !other.guessed))
		*name = other;
}

static int enter_kernel_name(const struct tt_hit *hit, struct tt_call *call)
{
	return name_kernel(hit, name_of(call));
}

static int exit_kernel_name(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_driver *driver = tt_driver_of(hit->process, call->known);
	const struct tt_kernel_name *same;
	struct tt_kernel_name name, *slot;
	struct tt_call *enqueue;
	uint64_t kernel;

	if (!driver || !tt_call_succeeded(call))
		return driver ? 0 : -ENOMEM;
	same = known_name(driver, call, TT_OPERAND_SAME_AS);
	name = same ? *same : *name_of(call);
	if (!tt_probe_spec_has(&call->known->spec, TT_OPERAND_KERNEL)) {
		enqueue = open_enqueue(hit->thread, call->known);
		if (enqueue)
			prefer(&tt_device_call(enqueue)->name, name);
		return 0;
	}
	if (!tt_call_evaluate(call, TT_OPERAND_KERNEL, &kernel))
		return 0;
	slot = tt_map_obtain_evicting(&driver->kernels, kernel, sizeof(*slot), TT_MAX_HANDLES);
	if (!slot)
		return -ENOMEM;
	*slot = name;
	return 0;
}

static int enter_enqueue(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	int result = tt_ordering_enter(hit, call);
	const struct tt_kernel_name *known;

	call->span = true;
	if (result)
		return result;
	known = known_name(device->driver, call, TT_OPERAND_KERNEL);
	if (call->known->spec.work == TT_WORK_GRAPH && call->known->spec.flags & TT_PROBE_NAMED)
		result = tt_ops_resolve(hit, call);
	else if (known && known->number)
		device->name = *known;
	else
		result = name_kernel(hit, &device->name);
	if (result < 0)
		return result;
	device->backend = result;
	return tt_call_value(call, TT_OPERAND_BLOCKING) ? tt_ordering_await_stream(call) : 0;
}

static void count_copy(const struct tt_hit *hit, const struct tt_call *call,
		       enum tt_direction direction, bool blocking)
{
	struct tt_device_call *device = tt_device_call(call);
	struct tt_copy_row *row = tt_kernels_copy_row(hit->analysis, direction);
	bool timed = device->submitted || device->driver->timed;
	uint64_t size = 0;

	/* A collector counts them itself: it knows their directions, and sees those of graphs. */
	if (!device->driver->timed) {
		row->count++;
		row->unsized += !tt_call_evaluate(call, TT_OPERAND_SIZE, &size);
		row->bytes += size;
		device->driver->untied_copies[direction] += !device->submitted;
	}
	if (!timed && blocking && !call->cut_short)
		time_copy(hit, direction, call->end - call->start);
	if (!timed && crosses_the_bus(direction))
		tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_MEMCPY),
				  blocking ? TT_INFERRED : TT_PARTIAL,
				  blocking ? CALL_FOR_COPY : UNTIMED_COPIES);
	if (blocking && direction == TT_DIRECTION_UNKNOWN)
		tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_HOST_SYNCS), TT_PARTIAL,
				  UNKNOWN_COPIES);
}

static int count_kernel(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	struct tt_kernel_row *row;

	if (device->driver->timed)
		return 0;
	row = tt_kernels_row(hit->analysis, device->name);
	if (!row)
		return -ENOMEM;
	row->count++;
	device->driver->untied_kernels += !device->submitted;
	if (!device->submitted)
		tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_KERNEL), TT_PARTIAL,
				  "some kernels ran on a device that does not report their time");
	return 0;
}

/* Its nodes pass no probe. */
static void note_opaque_graph(const struct tt_hit *hit, const struct tt_driver *driver)
{
	*opaque_graphs(hit->analysis) += !driver->timed;
	if (!driver->timed)
		tt_coverage_lower(
			hit->process, TT_BIT(TT_FIELD_KERNEL) | TT_BIT(TT_FIELD_MEMCPY), TT_PARTIAL,
			"a graph's kernels and copies have no time without timing on the device");
	tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_NOTIFICATIONS), TT_PARTIAL,
			  "a graph was launched, and any callbacks in it are not counted");
}

static void count_end(const struct tt_hit *hit, const struct tt_item_kind *kind)
{
	hit->process->summary.total_enqueue_ends++;
	hit->process->summary.total_notifications += kind->work == TT_WORK_HOST;
	if (kind->stream)
		kind->stream->ends++;
}

/* The device may have run the item, and even reused its id, before the call returned. */
static int hand_to_device(const struct tt_hit *hit, const struct tt_call *call,
			  const struct tt_item_kind *kind)
{
	const struct tt_device_call *device = tt_device_call(call);
	struct tt_handle *handle = tt_map_find(&device->driver->handles, device->submitted);

	if (device->ended_at) {
		count_end(hit, kind);
		return device->began_at
			       ? tt_work_ran(hit, kind, device->began_at, device->ended_at, false)
			       : 0;
	}
	if (handle) {
		handle->submitter = 0;
		handle->counted = true;
		handle->kind = *kind;
	}
	return 0;
}

static int hand_to_stream(const struct tt_hit *hit, struct tt_call *call,
			  const struct tt_item_kind *kind)
{
	struct tt_stream *stream = kind->stream;

	tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_ENQUEUE_ENDS), TT_INFERRED, DEDUCED_ENDS);
	if (kind->work == TT_WORK_HOST)
		tt_ordering_expect_callback(hit);
	if (!stream)
		return 0;
	stream->submitted.items++;
	stream->submitted.callbacks += kind->work == TT_WORK_HOST;
	stream->submitted.kernels += tt_device_call(call)->driver->timed &&
				     (kind->work == TT_WORK_KERNEL || kind->work == TT_WORK_GRAPH);
	return tt_probe_spec_has(&call->known->spec, TT_OPERAND_HANDLE)
		       ? tt_ordering_await_stream(call)
		       : 0;
}

static int enqueue(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	struct tt_item_kind kind = tt_item_kind_of(hit, call);
	bool blocking = tt_call_value(call, TT_OPERAND_BLOCKING);
	int result = tt_ordering_apply(hit, call);

	if (result)
		return result;
	if (kind.stream && kind.stream->graph)
		return 0;
	if (call->cut_short && !(blocking && kind.direction == TT_HOST_TO_HOST))
		tt_coverage_lower(hit->process, call->known->fields | ORDERING_FIELDS, TT_PARTIAL,
				  UNSEEN_BACKEND);
	if (kind.work == TT_WORK_GRAPH && !blocking)
		note_opaque_graph(hit, device->driver);
	hit->process->summary.total_enqueue_begins++;
	tt_syncs_note_enqueue(hit->thread, kind.work);
	if (kind.stream)
		kind.stream->begins++;
	if (blocking)
		tt_ordering_reach(hit, call);

	if (device->submitted)
		result = hand_to_device(hit, call, &kind);
	else if (blocking)
		count_end(hit, &kind);
	else
		result = hand_to_stream(hit, call, &kind);

	if (!result && kind.work == TT_WORK_COPY)
		count_copy(hit, call, kind.direction, blocking);
	/* Not only a copy: a map, too, can make the host wait for the device's data. */
	if (!result && blocking && kind.direction == TT_DEVICE_TO_HOST)
		result = tt_syncs_count(hit, call);
	if (!result && kind.work == TT_WORK_KERNEL)
		result = count_kernel(hit, call);
	return result ?: tt_ordering_place_handle(hit, call);
}

static int exit_enqueue(const struct tt_hit *hit, struct tt_call *call)
{
	/* Where a graph ran is of interest even when the driver beneath owns the work. */
	uint32_t backend = tt_device_call(call)->backend;
	int result =
		backend && tt_call_succeeded(call) ? tt_ops_count_graph(hit, call, backend) : 0;

	return tt_ordering_exit(hit, call, enqueue) ?: result;
}

/* Sets *@handle to NULL if the call does not count. */
static int handle_of(const struct tt_hit *hit, const struct tt_call *call,
		     struct tt_handle **handle)
{
	struct tt_driver *driver;
	uint64_t id = tt_call_value(call, TT_OPERAND_HANDLE);

	*handle = NULL;
	if (!tt_call_succeeded(call) || !id)
		return 0;
	driver = tt_driver_of(hit->process, call->known);
	*handle = driver ? tt_driver_handle(driver, id) : NULL;
	return *handle ? 0 : -ENOMEM;
}

static int exit_submit(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_call *outer = open_enqueue(hit->thread, call->known);
	struct tt_handle *handle;
	int result = handle_of(hit, call, &handle);

	if (!handle)
		return result;
	tt_ordering_renew_handle(hit, handle);
	handle->submitted_at = call->start;
	if (outer) {
		handle->submitter = hit->record->thread;
		tt_device_call(outer)->submitted = tt_map_key(handle);
		tt_device_call(outer)->began_at = tt_device_call(outer)->ended_at = 0;
	}
	return 0;
}

static int exit_device_begin(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_handle *handle;
	int result = handle_of(hit, call, &handle);

	if (handle)
		handle->began_at = call->start;
	return result;
}

static int enter_device_end(const struct tt_hit *hit, struct tt_call *call)
{
	char name[TT_LONG_ATTACHMENT + 1];

	*is_other_kind(call) = *call->known->spec.name_like && !read_name(hit, name);
	return 0;
}

/* No call is known for this run. While it could be one that has counted, it counts no more. */
static int run_untied(const struct tt_hit *hit, const struct tt_call *call,
		      const struct tt_item_kind *kind, uint64_t began)
{
	struct tt_driver *driver = tt_driver_of(hit->process, call->known);
	struct tt_copy_row *row = tt_kernels_copy_row(hit->analysis, kind->direction);
	bool is_copy = kind->work == TT_WORK_COPY;
	uint64_t *untied =
		is_copy ? &driver->untied_copies[kind->direction] : &driver->untied_kernels;
	bool is_new = !*untied || (!is_copy && kind->work != TT_WORK_KERNEL);

	if (!is_new) {
		--*untied;
		tt_coverage_lower(hit->process, TT_BIT(is_copy ? TT_FIELD_MEMCPY : TT_FIELD_KERNEL),
				  TT_PARTIAL, UNTIED_RUNS);
	} else if (is_copy) {
		row->count++;
		row->unsized++;
	}
	return tt_work_ran(hit, kind, began, call->start, is_new);
}

static int exit_device_end(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_item_kind kind = { .work = call->known->spec.work,
				     .direction = tt_direction_of(call) };
	struct tt_handle *handle;
	int result = handle_of(hit, call, &handle);
	struct tt_call *open;
	uint64_t began;

	if (!handle)
		return result;
	began = handle->began_at;
	tt_ordering_reach_handle(hit, handle);
	open = handle->submitter
		       ? open_enqueue(tt_map_find(&hit->process->threads, handle->submitter),
				      call->known)
		       : NULL;
	handle->submitter = 0;
	if (open && tt_device_call(open)->submitted == tt_map_key(handle)) {
		tt_device_call(open)->began_at = began;
		tt_device_call(open)->ended_at = call->start;
	} else if (handle->counted) {
		handle->counted = false;
		count_end(hit, &handle->kind);
		result = began ? tt_work_ran(hit, &handle->kind, began, call->start, false) : 0;
	} else if (*is_other_kind(call) || kind.work == TT_WORK_OTHER) {
		/* Another hook of this site may know what it was. */
		return 0;
	} else if (began) {
		result = run_untied(hit, call, &kind, began);
	}
	handle->began_at = 0;
	return result;
}

/* Where all are timed, it may be the device that has counted them. */
static void lower_domain(struct tt_report *report, enum tt_domain domain, enum tt_field time,
			 int64_t untimed)
{
	if (report->quality.opaque_graphs)
		tt_domain_lower(&report->domains[domain], TT_PARTIAL, TT_OPAQUE_GRAPHS);
	if (untimed <= 0)
		tt_domain_share_misses(&report->domains[domain], &report->coverage[time]);
}

static void report_work(const struct tt_analysis *analysis, struct tt_report *report)
{
	uint64_t untimed_kernels = 0, untimed_copies = 0;

	report->quality.opaque_graphs = *opaque_graphs(analysis);
	tt_vector_each(row, &report->kernels)
		untimed_kernels += row->count - row->timed;
	tt_vector_each(row, &report->copies)
		untimed_copies += row->count - row->timed;
	lower_domain(report, TT_DOMAIN_KERNELS, TT_FIELD_KERNEL, (int64_t)untimed_kernels);
	lower_domain(report, TT_DOMAIN_COPIES, TT_FIELD_MEMCPY, (int64_t)untimed_copies);
}

const struct tt_reducer tt_work_reducer = {
	.calls = {
		{ TT_ON(ENQUEUE), .enter = enter_enqueue, .exit = exit_enqueue, .large = true },
		{ TT_ON(KERNEL_NAME), .enter = enter_kernel_name, .exit = exit_kernel_name },
		{ TT_ON(SUBMIT), .exit = exit_submit },
		{ TT_ON(DEVICE_BEGIN), .exit = exit_device_begin },
		{ TT_ON(DEVICE_END), .enter = enter_device_end, .exit = exit_device_end },
	},
	.report = report_work,
};
