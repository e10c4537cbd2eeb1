/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the threads that pauses or throttling keep from their work. A gap of unknown cause may be
 * idle time or a busy machine, and a sync may be the device at work, so those do not count. Nor
 * does a gap at an edge of the window, where no work may be waiting. Throttling is told here only
 * where samples did not show it.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "findings/sampled.h"

#define NOTICEABLE (50 * TT_MILLISECOND)
#define REPEATED (300 * TT_MILLISECOND) /* in all, of two or more */
#define ALONE TT_SECOND

struct series {
	const struct tt_stall_row *longest;
	size_t count;
	uint64_t total_ns;
};

/* Of one thread and one kind, so that no time counts twice. */
static struct series series_of(const struct tt_report *report, const struct tt_stall_row *like)
{
	struct series series = { 0 };

	tt_vector_each(row, &report->stalls) {
		if (row->pid != like->pid || row->tid != like->tid || row->kind != like->kind ||
		    row->cause != like->cause || row->cause_ns < NOTICEABLE || row->edge)
			continue;
		if (!series.count++ || row->cause_ns > series.longest->cause_ns)
			series.longest = row;
		series.total_ns += row->cause_ns;
	}
	return series;
}

/* The finding of a cgroup names only one of its processes. */
static bool is_told_throttled(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(own, &report->cpus) {
		if (own->pid != pid)
			continue;
		tt_vector_each(other, &report->cpus)
			if (other->cgroup == own->cgroup &&
			    tt_is_explained(report, other->pid, "throttled", 0))
				return true;
	}
	return false;
}

static int judge(const struct tt_report *report, struct tt_check *check, uint32_t pid,
		 enum tt_cause cause)
{
	bool paused = cause == TT_CAUSE_PAUSE;
	struct tt_finding_row finding = {
		.pid = pid,
		.advice = paused ? "make these pauses shorter or rarer: for a garbage collector, "
				   "keep fewer objects alive, or freeze those that stay"
				 : "raise the cgroup's CPU quota, or run no more threads than it "
				   "pays for",
	};
	struct series worst = { 0 };

	if (!paused && is_told_throttled(report, pid))
		return 0;
	tt_vector_each(row, &report->stalls) {
		struct series series;

		if (row->pid != pid || row->cause != cause)
			continue;
		series = series_of(report, row);
		if (series.total_ns > worst.total_ns)
			worst = series;
	}
	if (!worst.longest || worst.total_ns < (worst.count > 1 ? REPEATED : ALONE))
		return 0;
	finding.stack = worst.longest->stack;
	finding.lost = tt_share(worst.total_ns,
				report->captures.count
					? tt_report_age(report, report->captures.items[0].start_ns)
					: 0);
	return tt_check_add(check, finding,
			    "%s stalled thread %" PRIu32 " of process %" PRIu32
			    " at least %zu time%s, for up to %s",
			    paused ? worst.longest->name : "cgroup throttling", worst.longest->tid,
			    pid, worst.count, tt_plural(worst.count),
			    tt_format_duration(worst.longest->cause_ns).text);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	if (report->coverage[TT_FIELD_WALLCLOCK].status == TT_UNAVAILABLE)
		check->unchecked = "no ops or device calls were probed";
	else if (report->budget.ops_seen_ns < report->budget.seen_ns)
		check->unchecked = "ops were shed for a time";
	tt_vector_each(process, &report->processes)
		if (judge(report, check, process->pid, TT_CAUSE_PAUSE) ||
		    judge(report, check, process->pid, TT_CAUSE_THROTTLING))
			return -ENOMEM;
	return 0;
}

const struct tt_finding_rule tt_stalls_rule = { .kind = "stalls", .find = find };
