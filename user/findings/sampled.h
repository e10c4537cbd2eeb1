/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the rules that read sampled time have in common. */
#pragma once

#include "findings/rule.h"

/* False, with the reason in @check, if samples cannot show anything. */
bool tt_is_sampled(const struct tt_report *report, struct tt_check *check);

typedef int tt_judge_fn(const struct tt_report *report, struct tt_check *check,
			const struct tt_process_evidence *process);

/* Calls @judge for each process, if samples can show anything. */
int tt_judge_processes(const struct tt_report *report, struct tt_check *check, tt_judge_fn *judge);

/* How long the threads of @pid were watched. */
uint64_t tt_watched_ns(const struct tt_report *report, uint32_t pid);

/* The time in which a thread ran, or would have run with a CPU for it. */
static inline uint64_t tt_wanted_ns(const struct tt_time_row *row)
{
	return row->ns[TT_STATE_RUNNING] + row->ns[TT_STATE_RUNNABLE] + row->ns[TT_STATE_THROTTLED];
}

static inline double tt_share(uint64_t part, uint64_t whole)
{
	return whole ? (double)TT_MIN(part, whole) / (double)whole : 0;
}

/* "43%" */
struct tt_figure tt_percent(double share);

const char *tt_thread_name(const struct tt_report *report, uint32_t pid, uint32_t tid);

struct tt_thread_text {
	char text[64];
};

/* "thread 12 (worker)" */
struct tt_thread_text tt_thread_text(const struct tt_report *report, uint32_t pid, uint32_t tid);

/* Frames without lines are the same if their functions are. */
bool tt_is_same_line(const struct tt_frame *a, const struct tt_frame *b);
bool tt_is_same_function(const struct tt_frame *a, const struct tt_frame *b);

typedef uint64_t tt_weight_fn(const struct tt_site_evidence *site, const void *context);

/*
 * Finds the call site that has the most weight, by whatever way it was reached. Returns its
 * heaviest row, or NULL if nothing has any weight.
 */
const struct tt_site_evidence *tt_heaviest_site(const struct tt_process_evidence *process,
						tt_weight_fn *weight, const void *context);

/* Whether an earlier finding of @kind in @pid accounts for at least half of the share @lost. */
bool tt_is_explained(const struct tt_report *report, uint32_t pid, const char *kind, double lost);

/* The thread that has the lock that @thread waits for; NULL if that is not known, or is gone. */
const struct tt_thread_evidence *tt_holder_of(const struct tt_report *report,
					      const struct tt_thread_evidence *thread);
