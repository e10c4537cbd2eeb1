/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/stream.h"
#include "analysis/device/ordering.h"

#define EMPTY_SUMMARY                                              \
	((struct tt_profile_summary){ .alloc_free_balanced = true, \
				      .segment_alloc_free_balanced = true })

static int report_process(const struct tt_analysis *analysis, const struct tt_process *process,
			  struct tt_report *report)
{
	struct tt_process_row *row = tt_vector_add(&report->processes);
	struct tt_profile_summary seen = process->summary;
	uint32_t fed = tt_coverage_fed(process);

	if (!row)
		return -ENOMEM;
	row->pid = process->pid;
	row->name = tt_report_string(report, process->name);
	row->exited = process->exited;
	row->unavailable = TT_ALL_FIELDS & ~fed;
	row->summary = EMPTY_SUMMARY;
	seen.total_wallclock_ns = tt_wallclock_total(&process->wallclock);
	tt_memory_summarise(&process->memory, &seen);
	tt_summary_add(&row->summary, &seen, fed);
	tt_summary_add(&report->summary, &seen, fed & ~TT_BIT(TT_FIELD_WALLCLOCK));
	tt_vector_each(pack, &process->packs)
		if (tt_vector_push(&row->packs, tt_report_string(report, *pack)))
			return -ENOMEM;
	return tt_ends_report(analysis, process, report, row);
}

static void doubt_open_capture(const struct tt_analysis *analysis, struct tt_report *report)
{
	uint32_t fields = 0;

	tt_map_each(const struct tt_process, process, &analysis->processes)
		fields |= tt_memory_unsettled_doubts(&process->memory);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		if (fields & TT_BIT(field) && report->coverage[field].status == TT_EXACT)
			report->coverage[field] = (struct tt_coverage){
				TT_INFERRED,
				"in the open capture, some blocks do not pair one to one"
			};
}

static int fill(const struct tt_analysis *analysis, struct tt_report *report)
{
	report->summary = EMPTY_SUMMARY;
	report->capturing = analysis->capturing;
	report->command = analysis->command;
	report->recorder = analysis->recorder;
	report->unlisted_processes = analysis->unlisted_processes;
	report->past_limits = analysis->past_limits;
	report->quality.events = analysis->events;
	report->quality.lost_events = analysis->losses;
	report->quality.opaque_graphs = analysis->opaque_graphs;
	if (tt_stacks_find_launchers(analysis, report))
		return -ENOMEM;
	tt_vector_each(capture, &analysis->captures)
		if (tt_vector_push(&report->captures, *capture))
			return -ENOMEM;
	tt_vector_each(mark, &analysis->marks) {
		struct tt_mark_row row = { tt_report_string(report, mark->name), mark->time_ns };

		if (tt_vector_push(&report->marks, row))
			return -ENOMEM;
	}
	tt_map_each(struct tt_process, process, &analysis->processes)
		if (report_process(analysis, process, report))
			return -ENOMEM;
	if (tt_coverage_report(analysis, report) || tt_ops_report(&analysis->ops, report) ||
	    tt_memory_report(analysis, report) || tt_drivers_report(analysis, report) ||
	    tt_syncs_report(analysis, report) || tt_kernels_report(&analysis->kernels, report) ||
	    tt_steps_report(analysis, report))
		return -ENOMEM;
	if (tt_overhead_report(analysis, report) || tt_stuck_report(analysis, report) ||
	    tt_stalls_report(analysis, report) || tt_stacks_report_notes(&analysis->stacks, report))
		return -ENOMEM;
	doubt_open_capture(analysis, report);
	/* Processes run side by side, so this one is not their sum. */
	if (report->coverage[TT_FIELD_WALLCLOCK].status != TT_UNAVAILABLE)
		report->summary.total_wallclock_ns = tt_wallclock_total(&analysis->wallclock);
	return 0;
}

int tt_analysis_report(struct tt_analysis *analysis, struct tt_report **report)
{
	tt_cleanup(tt_report_free) struct tt_report *made = calloc(1, sizeof(*made));

	if (!made || fill(analysis, made))
		return -ENOMEM;
	*report = TT_TAKE(made);
	return 0;
}
