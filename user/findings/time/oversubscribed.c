/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the programs that run more busy threads than they have CPUs. */
#include <inttypes.h>
#include <stdio.h>

#include "findings/time/cpu_shortage.h"

#define MUCH_SPINNING 0.1

static int tell(const struct tt_cpu_group *group, struct tt_finding_row finding,
		struct tt_check *check)
{
	double spinning = tt_share(group->spinning_ns, group->running_ns);
	uint32_t cpus = group->limits->cpus;
	char waste[80] = "";

	if (spinning >= MUCH_SPINNING)
		snprintf(waste, sizeof(waste), ", and spent %s of their CPU time spinning",
			 tt_percent(spinning).text);
	finding.advice =
		group->busy_processes > 1
			? "run fewer workers, or fewer threads in each, so that together they "
			  "do not outnumber the CPUs; or allow them more CPUs"
			: "run no more compute threads than there are CPUs (see the size of "
			  "the runtime's thread pool), or allow the process more CPUs";
	return tt_check_add(
		check, finding,
		"%zu busy threads of %s oversubscribe %" PRIu32
		" CPU%s: they waited for a CPU %s of the time that they wanted one%s",
		group->busy_threads, group->subject, cpus, tt_plural(cpus),
		tt_percent(tt_share(group->waiting_ns, group->running_ns + group->waiting_ns)).text,
		waste);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	return tt_find_cpu_shortage(report, check, TT_SHORTAGE_OWN_THREADS, tell);
}

const struct tt_finding_rule tt_oversubscribed_rule = { "oversubscribed", find,
							.needs_no_events = true, .merges = true };
