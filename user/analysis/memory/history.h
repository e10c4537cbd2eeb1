/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The memory of one process over all its captures, for charts. The ledger's series serve to judge
 * growth, and so keep only the floor of the last capture. All zeros is empty.
 */
#pragma once

#include "base/map.h"
#include "model/report.h"

#define TT_CURVE_POINTS 240

struct tt_analysis;
struct tt_process;

struct tt_history {
	struct tt_map curves; /* by line and place */
	uint64_t start, end;  /* of the samples since the last break */
	bool open;
};

/* Reads the books, at the moment of a sample of the RSS. Times must not fall. */
int tt_history_put_sample(struct tt_process *process, uint64_t time, int64_t resident_bytes);

/* An allocator's own total, which takes the place of the books. */
int tt_history_put_total(struct tt_history *history, struct tt_place place, enum tt_line line,
			 int64_t bytes);

/* Takes the last figures from the books, which are about to be settled, and breaks the curves. */
int tt_history_close(struct tt_process *process);

int tt_history_report(const struct tt_analysis *analysis, struct tt_report *report);
void tt_history_clear(struct tt_history *history);
