/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Times in which a working thread got nothing done, and their causes. All zeros is empty. */
#pragma once

#include "analysis/core/call.h"
#include "base/clock.h"
#include "model/report.h"
#include "trace/trace.h"

#define TT_SHORTEST_STALL (20 * TT_MILLISECOND)

struct tt_stall {
	struct tt_stall_row row;
	uint32_t stack;
};

/* The recent past of one process. */
struct tt_delays {
	TT_VECTOR(struct tt_pause) pauses;
	TT_VECTOR(struct tt_throttling_item) readings;
	TT_VECTOR(struct tt_stall) pending; /* until the next reading */

	/* For the gaps at the edges. These are the process's, since no record ends a thread. */
	uint64_t watched_from; /* no span was missed since then; UINT64_MAX if that is not known */
	uint64_t worked_until; /* the end of its last span since then, or 0 */
	uint32_t last_worker;
};

extern const struct tt_handler tt_pause_handler, tt_pause_begin_handler, tt_pause_end_handler;

/* @call is a span that has just begun, long after the last one of its thread ended. */
int tt_stalls_add_gap(const struct tt_hit *hit, const struct tt_call *call);
/* @hit is the first sign of a span in its process. */
int tt_stalls_add_first_gap(const struct tt_hit *hit);
/* The watch ends at @time, or has with the process. Before its open calls are dropped. */
int tt_stalls_add_last_gap(struct tt_analysis *analysis, struct tt_process *process, uint64_t time);

static inline void tt_stalls_note_work(struct tt_delays *delays, uint32_t tid, uint64_t until)
{
	if (until < delays->worked_until)
		return;
	delays->worked_until = until;
	delays->last_worker = tid;
}

/* Spans may have been missed up to @time, so no gap reaches back beyond it. */
void tt_stalls_watch_from(struct tt_delays *delays, uint64_t time);
void tt_stalls_note_blind(struct tt_delays *delays, uint64_t until);

int tt_stalls_add_step(const struct tt_hit *hit, const struct tt_call *call, uint64_t waited_ns);

int tt_stalls_put_throttling(struct tt_analysis *analysis, const struct tt_item *item);

/* No more readings will come. Leaves @delays empty. */
int tt_stalls_settle(struct tt_analysis *analysis, struct tt_delays *delays);

int tt_stalls_report(const struct tt_analysis *analysis, struct tt_report *report);
