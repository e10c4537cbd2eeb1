/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rules about calls that fail, or that block. */
#include <inttypes.h>

#include "base/units.h"
#include "findings/findings.h"

#define LEAST_SYNCS 100
#define LEAST_BLOCKED_PERCENT 20 /* of the process's wall clock */
#define MOST_ITEMS_PER_SYNC 2.5	 /* a launch and a read; a request that also writes has three */
#define LEAST_SYNCS_PER_STEP 8
#define LEAST_SYNCS_IN_A_ROW 3 /* a server rests between two requests */

static bool is_unavailable(const struct tt_report *report, enum tt_field field)
{
	return report->coverage[field].status == TT_UNAVAILABLE;
}

int tt_find_failed_allocations(struct tt_report *report, const char **unseen)
{
	if (is_unavailable(report, TT_FIELD_ALLOCATIONS) &&
	    is_unavailable(report, TT_FIELD_SEGMENT_ALLOCATIONS))
		*unseen = "no allocator was probed";
	else if (report->coverage[TT_FIELD_ALLOCATIONS].status == TT_PARTIAL ||
		 report->coverage[TT_FIELD_SEGMENT_ALLOCATIONS].status == TT_PARTIAL)
		*unseen = "not all allocations were seen";
	tt_vector_each(row, &report->failed_allocations) {
		struct tt_finding_row finding = {
			.pid = row->pid,
			.advice = "compare it with the ledger: much reserved and little held means "
				  "a fragmented pool; else ask for less at once",
			.stack = row->stack,
		};

		if (row->pooled)
			continue;
		if (tt_finding_add(
			    report, finding,
			    "%s allocation%s failed at the %s tier in process %" PRIu32 "%s%s%s%s",
			    tt_format_count(row->count).text, tt_plural(row->count),
			    tt_tier_name(row->tier), row->pid,
			    row->largest_bytes ? ", the largest of " : "",
			    row->largest_bytes ? tt_format_bytes(row->largest_bytes).text : "",
			    *row->op ? ", in " : "", row->op))
			return -ENOMEM;
	}
	return 0;
}

/*
 * Waiting once for each request is how a device is used. Waiting after each kernel is not. Syncs
 * around the copies of inputs hold up no kernel, and a graph may be a whole request.
 */
static bool is_too_frequent(const struct tt_report *report, const struct tt_sync_row *site,
			    const struct tt_profile_summary *summary)
{
	uint64_t count = summary->total_enqueue_begins ? site->after_kernels : site->count;
	uint64_t steps = 0;

	tt_vector_each(row, &report->steps)
		steps += row->pid == site->pid ? row->count : 0;
	if (steps)
		return count / steps >= LEAST_SYNCS_PER_STEP;
	return count >= LEAST_SYNCS_IN_A_ROW * site->after_rest &&
	       summary->total_enqueue_begins >= count &&
	       (double)summary->total_enqueue_begins <= MOST_ITEMS_PER_SYNC * (double)count;
}

static int judge_sync_site(struct tt_report *report, const struct tt_sync_row *site,
			   const struct tt_profile_summary *summary)
{
	struct tt_finding_row finding = {
		.pid = site->pid,
		.advice = "keep the values on the device and read them once a step, or read "
			  "without blocking and wait later",
		.stack = site->stack,
	};

	if (site->count < LEAST_SYNCS ||
	    site->blocked_ns < summary->total_wallclock_ns / 100 * LEAST_BLOCKED_PERCENT ||
	    !is_too_frequent(report, site, summary))
		return 0;
	return tt_finding_add(report, finding,
			      "%s host syncs%s%s blocked the threads of process %" PRIu32
			      " for %s, in %s with %s work items",
			      tt_format_count(site->count).text, *site->op ? " in " : "", site->op,
			      site->pid, tt_format_duration(site->blocked_ns).text,
			      tt_format_duration(summary->total_wallclock_ns).text,
			      tt_format_count(summary->total_enqueue_begins).text);
}

int tt_find_blocking_syncs(struct tt_report *report, const char **unseen)
{
	if (is_unavailable(report, TT_FIELD_HOST_SYNCS))
		*unseen = "no device was probed";
	else if (report->coverage[TT_FIELD_HOST_SYNCS].status == TT_PARTIAL)
		*unseen = "not all syncs were seen";
	tt_vector_each(site, &report->syncs)
		tt_vector_each(process, &report->processes)
			if (process->pid == site->pid &&
			    judge_sync_site(report, site, &process->summary))
				return -ENOMEM;
	return 0;
}
