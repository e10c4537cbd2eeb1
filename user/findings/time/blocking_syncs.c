/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the sites at which the host waits for a device after each kernel. */
#include <inttypes.h>

#include "base/units.h"
#include "findings/rule.h"

#define LEAST_SYNCS 100
#define LEAST_BLOCKED_PERCENT 20 /* of the process's wall clock */
#define MOST_ITEMS_PER_SYNC 2.5	 /* a launch and a read; a request that also writes has three */
#define LEAST_SYNCS_PER_STEP 8
#define LEAST_SYNCS_IN_A_ROW 3 /* a server rests between two requests */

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

static int judge_sync_site(const struct tt_report *report, struct tt_check *check,
			   const struct tt_sync_row *site, const struct tt_profile_summary *summary)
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
	return tt_check_add(check, finding,
			    "%s host syncs%s%s blocked the threads of process %" PRIu32
			    " for %s, in %s with %s work items",
			    tt_format_count(site->count).text, *site->op ? " in " : "", site->op,
			    site->pid, tt_format_duration(site->blocked_ns).text,
			    tt_format_duration(summary->total_wallclock_ns).text,
			    tt_format_count(summary->total_enqueue_begins).text);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	if (report->coverage[TT_FIELD_HOST_SYNCS].status == TT_UNAVAILABLE)
		check->unchecked = "no device was probed";
	else if (report->coverage[TT_FIELD_HOST_SYNCS].status == TT_PARTIAL)
		check->unchecked = "not all syncs were seen";
	tt_vector_each(site, &report->syncs)
		tt_vector_each(process, &report->processes)
			if (process->pid == site->pid &&
			    judge_sync_site(report, check, site, &process->summary))
				return -ENOMEM;
	return 0;
}

const struct tt_finding_rule tt_blocking_syncs_rule = { .kind = "blocking_syncs", .find = find };
