/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the totals and the samples of every thread, and hands their time out by spot. */
#pragma once

#include "analysis/core/process.h"
#include "analysis/time/profile.h"

#define TT_MAX_LIVE_THREADS 4096   /* with a row of their own, in all processes */
#define TT_MAX_EXITED_THREADS 1024 /* likewise */
#define TT_MAX_EXITED_SAMPLED 256  /* processes */
#define TT_MAX_SPOTS (1 << 16)	   /* past this, new ones lose frames, and at twice it all */

/* Whose time a spot has. A tid or a pid of 0 stands for many. */
struct tt_owner {
	uint32_t pid, tid;
};

typedef int tt_owned_spot_fn(void *context, struct tt_owner owner, union tt_spot spot,
			     const struct tt_estimate *time);

/* All the time of all threads, once. Those of one process come together. */
int tt_thread_time_each(const struct tt_analysis *analysis, tt_owned_spot_fn *take, void *context);

/* What @stack is left as when it has to lose frames: it keeps its call site, and all of Python. */
uint32_t tt_trimmed_stack(const struct tt_stacks *stacks, uint32_t stack);
