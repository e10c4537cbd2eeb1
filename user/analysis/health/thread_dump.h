/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What had not moved when the last capture ended. All zeros is empty. */
#pragma once

#include "model/report.h"
#include "trace/trace.h"

struct tt_analysis;
struct tt_process;

/* The last work item of a process to end long after it was enqueued. */
struct tt_late_item {
	uint64_t enqueued_at; /* 0 if that was before the window */
	uint64_t ended_at;
};

struct tt_stuck {
	TT_VECTOR(struct tt_open_wait) waits;
	TT_VECTOR(struct tt_standing) standings;
	TT_VECTOR(const char *) sync_names; /* patterns */
	struct tt_names texts;
};

int tt_stuck_put_standing(struct tt_analysis *analysis, const struct tt_item *item);
int tt_stuck_put_sync_name(struct tt_analysis *analysis, const struct tt_item *item);

/* A work item has run on the device. @enqueued_at is 0 if that was before the window. */
void tt_stuck_note_item(struct tt_process *process, uint64_t enqueued_at, uint64_t ended_at);

/* Completes @row from @process. Of two for one thread, the first stays. */
int tt_stuck_keep_wait(struct tt_stuck *stuck, const struct tt_process *process,
		       struct tt_wait_row row, uint32_t origin);

/* Before the open calls are dropped. */
int tt_stuck_end_capture(struct tt_analysis *analysis);

int tt_stuck_report(const struct tt_analysis *analysis, struct tt_report *report);
void tt_stuck_clear(struct tt_stuck *stuck);
