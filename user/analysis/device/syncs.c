/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/syncs.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/device/ordering.h"

struct since_sync {
	uint32_t enqueued; /* bits of enum tt_work */
	bool rested;	   /* between two spans */
};

TT_THREAD_STATE(syncs, struct since_sync, since_sync);
TT_PROCESS_STATE(syncs, struct tt_map, rows_of); /* struct tt_sync_row by origin */

void tt_syncs_note_enqueue(struct tt_thread *thread, enum tt_work work)
{
	since_sync(thread)->enqueued |= TT_BIT(work);
}

void tt_syncs_note_rest(struct tt_thread *thread)
{
	since_sync(thread)->rested = true;
}

int tt_syncs_count(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	struct tt_sync_row *row =
		tt_map_obtain(rows_of(hit->process), tt_call_origin(hit, call), sizeof(*row));
	struct since_sync *since = since_sync(hit->thread);
	uint32_t launches = since->enqueued & (TT_BIT(TT_WORK_KERNEL) | TT_BIT(TT_WORK_GRAPH));

	if (!row)
		return -ENOMEM;
	row->count++;
	row->blocked_ns += call->end - call->start;
	row->after_kernels += launches == TT_BIT(TT_WORK_KERNEL);
	row->after_rest += since->rested;
	*since = (struct since_sync){ 0 };
	hit->process->summary.total_host_syncs++;
	if (device->stream)
		device->stream->syncs++;
	return 0;
}

static bool names_no_event(const struct tt_probe_spec *spec)
{
	return !tt_probe_spec_has(spec, TT_OPERAND_HANDLE) &&
	       !(spec->flags & TT_PROBE_READS_HANDLES);
}

static int await_context(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_device_call *device = tt_device_call(call);
	const struct tt_driver *driver = device->driver;
	uint64_t context = tt_call_value(call, TT_OPERAND_ID);

	if (context)
		context = tt_driver_context(driver, context);
	else
		context = tt_driver_current_context(driver, hit->record->thread);
	tt_map_each(struct tt_stream, stream, &driver->streams)
		if (stream->context == context && tt_clock_join_stream(&device->clock, stream))
			return -ENOMEM;
	return 0;
}

static int enter_call(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_probe_spec *spec = &call->known->spec;
	int result = tt_ordering_enter(hit, call);

	call->span = spec->event == TT_EVENT_SYNC;
	if (result || spec->event == TT_EVENT_WAIT)
		return result;
	if (spec->event != TT_EVENT_RECORD && names_no_event(spec) &&
	    !tt_probe_spec_has(spec, TT_OPERAND_STREAM))
		return await_context(hit, call);
	return tt_ordering_await_stream(call);
}

static int act(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_probe_spec *spec = &call->known->spec;

	if (spec->event == TT_EVENT_RECORD)
		return tt_ordering_apply(hit, call) ?: tt_ordering_place_handle(hit, call);
	if (spec->event == TT_EVENT_WAIT) {
		if (names_no_event(spec))
			tt_device_call(call)->waits = 1;
		return tt_ordering_apply(hit, call);
	}
	tt_ordering_reach(hit, call);
	return spec->event == TT_EVENT_SYNC ? tt_syncs_count(hit, call) : 0;
}

static int exit_call(const struct tt_hit *hit, struct tt_call *call)
{
	return tt_ordering_exit(hit, call, act);
}

static int exit_callback(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_driver *driver;
	struct tt_handle *handle;
	uint64_t id;

	if (!tt_call_succeeded(call) || !tt_call_evaluate(call, TT_OPERAND_HANDLE, &id))
		return 0;
	driver = tt_driver_of(hit->process, call->known);
	handle = driver ? tt_driver_handle(driver, id) : NULL;
	if (!handle)
		return -ENOMEM;
	tt_ordering_expect_callback(hit);
	handle->callbacks++;
	if (tt_handle_is_reached(handle))
		tt_ordering_reach_handle(hit, handle);
	else if (handle->callbacks == 1 && handle->follows_clock &&
		 driver->awaited.count < TT_MAX_HANDLES)
		return tt_vector_push(&driver->awaited, id);
	return 0;
}

static int exit_notification(const struct tt_hit *hit, struct tt_call *call)
{
	hit->process->summary.total_notifications += tt_call_succeeded(call);
	return 0;
}

static int compare_syncs(const void *left, const void *right)
{
	const struct tt_sync_row *a = left, *b = right;

	return TT_COMPARE(b->blocked_ns, a->blocked_ns);
}

static int compare_call_sites(const void *left, const void *right)
{
	const struct tt_sync_row *a = left, *b = right;
	int order = TT_COMPARE(a->pid, b->pid) ?: strcmp(a->op, b->op);

	return order ?: tt_stack_compare_call_sites(a->stack, b->stack);
}

static void lower_domains(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *drivers = &report->domains[TT_DOMAIN_DRIVERS];

	/* A target with no device has no syncs, unlike one whose syncs could not be probed. */
	tt_coverage_share_gaps(analysis, TT_ON(SYNC), report, TT_DOMAIN_DRIVERS);
	if (!drivers->status && report->coverage[TT_FIELD_HOST_SYNCS].status == TT_UNAVAILABLE &&
	    report->coverage[TT_FIELD_ENQUEUE_BEGINS].status == TT_UNAVAILABLE)
		tt_domain_lower(drivers, TT_UNAVAILABLE, "no device was found");
	/* A sync that goes on behind a pointer is counted, and only the wall clock tells of it. */
	if (tt_coverage_gap(analysis, TT_ON(SYNC) | TT_ON(ENQUEUE), report))
		tt_domain_share_misses(&report->domains[TT_DOMAIN_SYNC_TIMES],
				       &report->coverage[TT_FIELD_WALLCLOCK]);
}

static void merge_rows(const struct tt_analysis *analysis, struct tt_report *report)
{

	lower_domains(analysis, report);
	tt_vector_sort(&report->syncs, compare_call_sites);
	tt_vector_merge(&report->syncs, compare_call_sites, tt_sync_row_add);
	tt_vector_sort(&report->syncs, compare_syncs);
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	tt_map_each(const struct tt_sync_row, figures, rows_of(process)) {
		struct tt_sync_row row = *figures;

		row.pid = process->pid;
		tt_stacks_report_origin(&process->analysis->stacks, tt_map_key(figures), report,
					&row.op, &row.stack);
		tt_report_add(report, syncs, row);
	}
}

static int rollup(struct tt_process *sum, const struct tt_process *process)
{
	tt_map_each(const struct tt_sync_row, part, rows_of(process)) {
		struct tt_sync_row *row =
			tt_map_obtain(rows_of(sum), tt_map_key(part), sizeof(*row));

		if (!row)
			return -ENOMEM;
		tt_sync_row_add(row, part);
	}
	return 0;
}

static void observe_sums(const struct tt_process *process)
{
	tt_map_each(const struct tt_sync_row, row, rows_of(process))
		tt_observe_sum(process,
			       (struct tt_sum){ .kind = TT_SUM_BLOCKED, .amount = row->blocked_ns },
			       tt_map_key(row));
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	tt_map_each(const struct tt_sync_row, row, rows_of(process))
		metrics->sync_ns += row->blocked_ns;
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_map_clear(rows_of(process));
}

const struct tt_reducer tt_syncs_reducer = {
	.calls = {
		{ TT_STREAM_EVENTS & ~TT_ON(ENQUEUE), enter_call, exit_call, .large = true },
		{ TT_ON(CALLBACK), .exit = exit_callback },
		{ TT_ON(NOTIFICATION), .exit = exit_notification },
	},
	.rollup = rollup,
	.observe_sums = observe_sums,
	.report_process = report_process,
	.report = merge_rows,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
