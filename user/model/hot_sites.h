/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The hot spots of a report, summed by state and call site over all threads and processes. */
#pragma once

#include "model/report.h"

/* Its strings are those of the reports. */
struct tt_hot_site {
	enum tt_time_state state;
	bool spins; /* a pool's thread waits for the others, or for work */
	bool idle;  /* it is the sleep of threads that have nothing to do */
	/*
	 * All zeros without a stack. Where native code was itself at work it has no line, so that
	 * the time of one function is not spread over many rows.
	 */
	struct tt_frame frame;
	uint32_t pid; /* 0 for several */
	uint64_t ns, error_ns;
	uint64_t model_ns; /* the part that is inference */

	/* Where the largest part of it was: in an op, a function or a module, or else at a line. */
	const char *within;
	uint32_t line;
	uint64_t within_ns;
};

/* Where a thread stood when it lost its CPU is not why it lost it. */
static inline bool tt_hot_site_is_at_fault(const struct tt_hot_site *site)
{
	return !site->idle && site->state != TT_STATE_RUNNABLE && site->state != TT_STATE_THROTTLED;
}

typedef TT_VECTOR(struct tt_hot_site) tt_hot_sites;

/* What @after has beyond @before, which may be NULL; the most time first. Returns 0 or -ENOMEM. */
int tt_hot_sites_make(tt_hot_sites *sites, const struct tt_report *before,
		      const struct tt_report *after);
