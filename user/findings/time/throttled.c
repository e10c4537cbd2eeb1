/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the processes that their cgroup's CPU quota holds back. */
#include <inttypes.h>
#include <stdio.h>

#include "findings/time/cpu_shortage.h"

static int tell(const struct tt_cpu_group *group, struct tt_finding_row finding,
		struct tt_check *check)
{
	const struct tt_cpu_row *limits = group->limits;
	char crowd[80] = "";

	finding.advice = "raise the cgroup's CPU quota (a container's CPU limit), or give it less "
			 "work";
	if (group->busy_threads > 1 && (double)group->busy_threads >= limits->quota_cpus + 1) {
		snprintf(crowd, sizeof(crowd), ", which is too little for %zu busy threads",
			 group->busy_threads);
		finding.advice =
			"raise the cgroup's CPU quota, or run no more threads than it pays "
			"for: thread pools size themselves by the host's CPUs";
	}
	return tt_check_add(check, finding,
			    "cgroup throttling held %s back for %s of the time: the "
			    "quota of %s CPU%s ran out in %" PRIu64 " of %" PRIu64 " periods%s",
			    group->subject, tt_percent(finding.lost).text,
			    tt_format_real("%.3g", limits->quota_cpus).text,
			    limits->quota_cpus == 1 ? "" : "s", limits->throttled_periods,
			    limits->periods, crowd);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	return tt_find_cpu_shortage(report, check, TT_SHORTAGE_QUOTA, tell);
}

const struct tt_finding_rule tt_throttled_rule = { "throttled", find, .needs_no_events = true,
						   .merges = true };
