/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads what a collector inside the target reports: runs on the device, and its own state. */
#include <inttypes.h>

#include "analysis/core/coverage.h"
#include "analysis/core/reducer.h"
#include "analysis/device/spans.h"
#include "analysis/device/work.h"
#include "base/clock.h"
#include "base/error.h"

#define TIMED_FIELDS (TT_BIT(TT_FIELD_KERNEL) | TT_BIT(TT_FIELD_MEMCPY))

/* More than a record can be delayed by: the target must be in a time namespace. */
#define FOREIGN_CLOCK (10 * TT_SECOND)

/* Less than a time namespace is set off by, and more than a record is usually delayed. */
#define SAME_CLOCK (250 * TT_MILLISECOND)

static const char no_library[] =
	"the device's profiling library was not found in the process; if the program brings none, "
	"start it with TENSORTAP_CUPTI set to the path of the toolkit's libcupti.so";
static const char late_library[] =
	"the process had not loaded the device's profiling library yet; load what brings it, "
	"such as the runtime, before anything else uses the device";

static const char *const reasons[TT_COLLECTOR_STATE_COUNT] = {
	[TT_COLLECTOR_DROPPED] = "the device's profiling library dropped records",
	[TT_COLLECTOR_DISPLACED] = "another profiler started, and took the device's records",
	[TT_COLLECTOR_CLOCK_JUMPED] = "the clock of the device's records jumped",
	[TT_COLLECTOR_BUSY] = "another profiler holds the device's profiling library",
	[TT_COLLECTOR_NO_LIBRARY] = no_library,
	[TT_COLLECTOR_WRONG_VERSION] = "the device's profiling library has the unknown version",
	[TT_COLLECTOR_REFUSED] = "the device's profiling library refused, with error",
	[TT_COLLECTOR_OTHER_UNITS] =
		"an earlier profiler changed the clock of the device's records",
};

TT_ANALYSIS_STATE(collector, bool, any_ran);

/* Work that crosses an edge of the window counts as nothing, like a call that does. */
static bool lies_in_window(const struct tt_analysis *analysis, uint64_t start, uint64_t end)
{
	return analysis->capturing && start >= analysis->capture_start && end >= start &&
	       (!analysis->shut_at || end <= analysis->shut_at);
}

static void find_enqueue(const struct tt_driver *driver, const struct tt_call *call,
			 struct tt_item_kind *kind)
{
	const struct tt_enqueue *enqueue =
		tt_enqueues_find(&driver->enqueues, tt_call_value(call, TT_OPERAND_ENQUEUED),
				 tt_call_value(call, TT_OPERAND_STACK));

	if (!enqueue)
		return;
	kind->enqueued_at = enqueue->start;
	kind->enqueuer = enqueue->tid;
}

static int put_span(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t start = tt_call_value(call, TT_OPERAND_START),
		 end = tt_call_value(call, TT_OPERAND_END);
	const struct tt_record *record = hit->record;
	struct tt_item_kind kind = { .work = call->known->spec.work,
				     .stream_number = tt_call_value(call, TT_OPERAND_STREAM),
				     .device = tt_call_value(call, TT_OPERAND_DEVICE) };
	struct tt_driver *driver = tt_driver_of(hit->process, call->known);
	int result = 0;

	if (!driver)
		return -ENOMEM;
	if (!lies_in_window(hit->analysis, start, end))
		return 0;
	find_enqueue(driver, call, &kind);
	driver->records_owed -= kind.work == TT_WORK_KERNEL;
	hit->process->coverage.probed_fields |= TIMED_FIELDS;
	if (kind.work == TT_WORK_COPY) {
		struct tt_copy_row *row;

		kind.direction = tt_direction_of(call);
		kind.bytes = tt_call_value(call, TT_OPERAND_SIZE);
		row = tt_kernels_copy_row(hit->analysis, kind.direction);
		row->count++;
		row->bytes += kind.bytes;
	} else if (tt_hit_has_attachment(hit)) {
		result =
			tt_kernels_name(hit->analysis, (const char *)&record->values[record->count],
					record->attached, false, &kind.name);
	}
	return result ?: tt_work_ran(hit, &kind, start, end, true);
}

static int start_timing(const struct tt_hit *hit, const struct tt_call *call, bool lacked_library)
{
	struct tt_blind_item missed = { .start = tt_call_value(call, TT_OPERAND_START),
					.end = tt_call_value(call, TT_OPERAND_END),
					.fields = TIMED_FIELDS };
	struct tt_driver *driver = tt_driver_of(hit->process, call->known);
	uint64_t its_time = tt_call_value(call, TT_OPERAND_SIZE);
	struct tt_analysis *analysis = hit->analysis;

	if (!driver)
		return -ENOMEM;
	driver->timed = true;
	*any_ran(analysis) = true;
	driver->shares_clock = hit->record->time - its_time < SAME_CLOCK;
	hit->process->coverage.probed_fields |= TIMED_FIELDS;
	if (its_time - hit->record->time + FOREIGN_CLOCK > 2 * FOREIGN_CLOCK)
		tt_coverage_lower(hit->process, TIMED_FIELDS, TT_PARTIAL,
				  "the target's clock is not tensortap's, as in a time namespace");
	missed.start = TT_MAX(missed.start, analysis->capture_start);
	if (!analysis->capturing || missed.end <= missed.start)
		return 0;
	return tt_coverage_blind(hit->process, &missed,
				 lacked_library ? late_library
						: "the collector had not started yet");
}

/* This says more than the pack's advice on how to get a collector. */
static void explain_absence(struct tt_process *process, const char *reason)
{
	process->coverage.unavailable[TT_FIELD_KERNEL] = reason;
}

static int stand_aside(const struct tt_hit *hit, enum tt_collector_state state, uint64_t detail)
{
	struct tt_error reason;
	const char *kept;

	if (state == TT_COLLECTOR_WRONG_VERSION || state == TT_COLLECTOR_REFUSED)
		tt_error_set(&reason, "the collector stood aside: %s %" PRIu64, reasons[state],
			     detail);
	else
		tt_error_set(&reason, "the collector stood aside: %s", reasons[state]);
	kept = tt_stream_keep_text(hit->analysis, reason.message, SIZE_MAX);
	if (!kept)
		return -ENOMEM;
	explain_absence(hit->process, kept);
	return 0;
}

static int put_state(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t state = tt_call_value(call, TT_OPERAND_STATE);
	struct tt_process *process = hit->process;
	bool lacked_library = process->collector == TT_COLLECTOR_NO_LIBRARY;

	if (state == TT_COLLECTOR_IDLE || state >= TT_COLLECTOR_STATE_COUNT ||
	    state == process->collector)
		return 0;
	if (state >= TT_COLLECTOR_DROPPED && state < TT_COLLECTOR_BUSY) {
		tt_coverage_lower(process, TIMED_FIELDS, TT_PARTIAL, reasons[state]);
		return 0;
	}
	process->collector = state;
	if (state == TT_COLLECTOR_STOPPED)
		return 0;
	return state == TT_COLLECTOR_RUNNING
		       ? start_timing(hit, call, lacked_library)
		       : stand_aside(hit, state, tt_call_value(call, TT_OPERAND_SIZE));
}

/* The process has a collector, but the probes that would start it may not be there. */
static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	if (change->known->spec.event == TT_EVENT_COLLECTOR &&
	    change->status == TT_PROBE_STATUS_FLAWED)
		explain_absence(process, change->reason);
	return 0;
}

static int put_silence(const struct tt_input *input)
{
	static const char reason[] = "the collector did not answer in time";

	explain_absence(input->process, reason);
	tt_coverage_lower(input->process, TIMED_FIELDS, TT_PARTIAL, reason);
	return 0;
}

/* Nothing more can come from it in this capture. */
static int end_capture(struct tt_process *process, enum tt_end why)
{
	(void)why;
	if (process->collector == TT_COLLECTOR_RUNNING)
		tt_coverage_lower(process, TIMED_FIELDS, TT_PARTIAL,
				  "the collector's last records did not arrive");
	process->collector = TT_COLLECTOR_IDLE;
	tt_map_each(struct tt_driver, driver, tt_drivers_of(process)) {
		/* Records that are never made, or bear a wrong time, leave no other trace. */
		if (driver->records_owed > 0)
			tt_coverage_lower(process, TIMED_FIELDS, TT_PARTIAL,
					  "fewer kernels were reported than are known to have run");
		driver->records_owed = 0;
		driver->timed = false;
	}
	return 0;
}

static void report_quality(const struct tt_analysis *analysis, struct tt_report *report)
{
	report->quality.ran_collector = *any_ran(analysis);
}

const struct tt_reducer tt_collector_reducer = {
	.items[TT_ITEM_SILENT_COLLECTOR] = put_silence,
	.calls = {
		{ TT_ON(DEVICE_SPAN), .enter = put_span },
		{ TT_ON(COLLECTOR), .enter = put_state },
	},
	.probed = probed,
	.end = end_capture,
	.report = report_quality,
};
