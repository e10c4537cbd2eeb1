/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the processes whose CPUs are taken by others. */
#include <inttypes.h>

#include "findings/time/cpu_shortage.h"

static int tell(const struct tt_cpu_group *group, struct tt_finding_row finding,
		struct tt_check *check)
{
	uint32_t cpus = group->limits->cpus;
	bool many = group->busy_processes > 1;

	finding.advice = "find what else runs on those CPUs (top) and move or limit it, or give "
			 "this process CPUs of its own or a higher priority";
	return tt_check_add(
		check, finding,
		"%s %s starved of CPU: %s waited for one %s of the time that %s wanted to "
		"run (%s), while other processes took %s of %s %" PRIu32 " CPU%s",
		group->subject, many ? "are" : "is", many ? "they" : "it",
		tt_percent(tt_share(group->waiting_ns, group->running_ns + group->waiting_ns)).text,
		many ? "they" : "it", tt_format_duration(group->waiting_ns).text,
		tt_percent(tt_share(group->others_ns, cpus * group->span_ns)).text,
		many ? "their" : "its", cpus, tt_plural(cpus));
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	return tt_find_cpu_shortage(report, check, TT_SHORTAGE_OTHERS, tell);
}

const struct tt_finding_rule tt_cpu_starved_rule = { "cpu_starved", find, .needs_no_events = true,
						     .merges = true };
