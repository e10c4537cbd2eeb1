/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Where the time went, in one answer for every output: busy time by its use, the waits that matter,
 * and apart from those the time of threads that had nothing to do.
 */
#pragma once

#include "model/time.h"

struct tt_report;

enum tt_spent {
	/* These add up to the running time. */
	TT_SPENT_OPS,
	TT_SPENT_POOL,	/* a pool's threads do their share of ops that their stacks do not name */
	TT_SPENT_MODEL, /* in a call of the model, between its ops */
	TT_SPENT_COMPILE,
	TT_SPENT_OTHER,
	TT_SPENT_UNKNOWN, /* without a stack */
	TT_SPENT_SPIN,	  /* a pool's threads wait for each other, or for work */
	/* These are the states of those names. */
	TT_SPENT_RUNNABLE,
	TT_SPENT_THROTTLED,
	TT_SPENT_GIL,
	TT_SPENT_SYNC,
	/* These add up to the blocked time. */
	TT_SPENT_BLOCKED,
	TT_SPENT_IDLE,
	TT_SPENT_COUNT
};

/* Up to a NULL, as report.json has them. */
extern const char *const tt_spent_names[];

/* For a reader, such as "waiting for a CPU". */
const char *tt_spent_label(enum tt_spent spent);

enum tt_spent tt_spent_of(const struct tt_hotspot_row *row);

static inline bool tt_spent_is_running(enum tt_spent spent)
{
	return spent < TT_SPENT_RUNNABLE;
}

/* Sums over threads, which may therefore be longer than the window. */
struct tt_time_spent {
	uint64_t ns[TT_SPENT_COUNT];
	uint64_t error_ns[TT_SPENT_COUNT]; /* 0 for what is a total of the kernel's */
	uint64_t running_ns;
	uint64_t active_ns; /* all but TT_SPENT_IDLE: the whole that shares are taken of */
	uint64_t threads, idle_threads;
};

#define TT_ALL_PROCESSES UINT32_MAX

/* Of the process with @pid, or of TT_ALL_PROCESSES. It reads each row of time and hotspots once. */
struct tt_time_spent tt_time_spent(const struct tt_report *report, uint32_t pid);

/* Whether a thread with these times had next to nothing to do. */
bool tt_thread_is_idle(const uint64_t ns[TT_STATE_COUNT]);
