/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells the three causes of waiting for a CPU apart: a quota, the program's own threads, and other
 * processes. It judges together all the processes that share a quota, or a set of CPUs.
 */
#pragma once

#include "findings/sampled.h"

enum tt_shortage {
	TT_SHORTAGE_NONE,
	TT_SHORTAGE_QUOTA,
	TT_SHORTAGE_OWN_THREADS,
	TT_SHORTAGE_OTHERS,
};

struct tt_cpu_group {
	const struct tt_cpu_row *limits; /* of the process that waited longest */
	size_t busy_processes, busy_threads;
	uint64_t span_ns;
	uint64_t running_ns, waiting_ns; /* summed over threads */
	uint64_t spinning_ns;		 /* part of the first */
	uint64_t others_ns;		 /* what else ran on those CPUs, but for tensortap */
	uint64_t lost_ns;		 /* the part of the waiting that the cause explains */
	char subject[64];		 /* "process 12", or "process 12 and 3 others" */
};

typedef int tt_cpu_group_fn(const struct tt_cpu_group *group, struct tt_finding_row finding,
			    struct tt_check *check);

/* Calls @tell for each group that suffers from @cause, with a finding that lacks only its words. */
int tt_find_cpu_shortage(const struct tt_report *report, struct tt_check *check,
			 enum tt_shortage cause, tt_cpu_group_fn *tell);
