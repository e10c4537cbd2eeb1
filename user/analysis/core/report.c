/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/report.h"

#include "analysis/core/coverage.h"
#include "analysis/core/reducer.h"

#define EMPTY_SUMMARY                                              \
	((struct tt_profile_summary){ .alloc_free_balanced = true, \
				      .segment_alloc_free_balanced = true })

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	struct tt_process_row *row = tt_vector_add(&report->processes);
	uint32_t fed = tt_coverage_fed(process);
	struct tt_profile_summary seen;

	report->out_of_memory |= !row;
	if (!row)
		return;
	row->pid = process->pid;
	row->name = tt_report_string(report, process->name);
	row->exited = process->exited;
	row->outcome = process->outcome;
	row->unavailable = TT_ALL_FIELDS & ~fed;
	row->summary = process->summary;
	row->summary.total_wallclock_ns = tt_wallclock_total(&process->wallclock);
	tt_vector_each(pack, &process->packs)
		tt_report_push(report, &row->packs, tt_report_string(report, *pack));
	tt_reducers_tell(report_process, process, report);
	seen = row->summary;
	row->summary = EMPTY_SUMMARY;
	tt_summary_add(&row->summary, &seen, fed);
	tt_summary_add(&report->summary, &seen, fed & ~TT_BIT(TT_FIELD_WALLCLOCK));
}

int tt_report_fill(const struct tt_analysis *analysis, struct tt_report *report)
{
	report->summary = EMPTY_SUMMARY;
	report->capturing = analysis->capturing;
	report->command = analysis->command;
	report->recorder = analysis->recorder;
	report->unlisted_processes = analysis->unlisted_processes;
	report->past_limits = analysis->past_limits;
	report->quality.events = analysis->events;
	report->quality.lost_events = analysis->losses;
	report->quality.estimated_overhead_ns = analysis->cost.total_ns;
	report->quality.took_stacks = analysis->cost.took_stacks;
	report->quality.load_ns = analysis->cost.load.ns;
	tt_vector_each(capture, &analysis->captures)
		tt_report_add(report, captures, *capture);
	tt_stacks_find_launchers(&analysis->stacks, report);
	tt_map_each(const struct tt_process, process, &analysis->processes)
		tt_reducers_tell(before_report, process, report);
	tt_map_each(const struct tt_process, process, &analysis->processes)
		report_process(process, report);
	tt_coverage_report(analysis, report);
	tt_levels_report(&analysis->levels, analysis->probed_until, report);
	tt_stacks_report_notes(&analysis->stacks, report);
	/* Processes run side by side, so this one is not their sum. */
	if (report->coverage[TT_FIELD_WALLCLOCK].status != TT_UNAVAILABLE)
		report->summary.total_wallclock_ns = tt_wallclock_total(&analysis->wallclock);
	if (analysis->past_limits.folded_processes)
		tt_domain_lower(&report->domains[TT_DOMAIN_PROCESSES], TT_PARTIAL, TT_ROLLED_UP);
	tt_reducers_tell(report, analysis, report);
	tt_domains_finish(report->domains, report->coverage);
	return report->out_of_memory ? -ENOMEM : 0;
}
