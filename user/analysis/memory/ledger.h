/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Where the memory of one process is, over its last window: a capture, or all the slices and
 * pauses of a budget. All zeros is empty.
 */
#pragma once

#include "analysis/memory/series.h"
#include "base/map.h"
#include "model/report.h"
#include "trace/trace.h"

struct tt_analysis;
struct tt_process;

/* How much a process had done by some time. */
struct tt_effort {
	uint64_t time, hits, active_ns;
	double freed_share;
};

struct tt_ledger {
	struct tt_map accounts; /* by place */
	uint64_t start, end;	/* of its samples */
	uint64_t limit_bytes;
	uint64_t first_losses;
	/* The process's, as of the last sample; 0 for none in the window. */
	uint64_t loaded_at, started_at, first_hit, last_hit;
	uint64_t paused_at; /* the last time that it was, or 0 */
	uint64_t active_ns; /* between samples with a hit or a pause in between */
	/* At the first sample, and when it last did more than answer a call now and then. */
	struct tt_effort first, served;
	struct tt_series hits; /* so far */
	bool lost_events;
	bool sampled;
	bool has_mappings; /* its segments are libc's, and no pool */
	bool closed;	   /* the next entry begins it anew */
};

int tt_ledger_put_resident(struct tt_analysis *analysis, const struct tt_item *item);

/* An allocator's own total of TT_LINE_TENSORS or TT_LINE_POOL. */
int tt_ledger_put_total(struct tt_process *process, struct tt_place place, uint32_t pack,
			enum tt_line line, uint64_t bytes);

/* Takes the last figures from the books, which are about to be settled. Only a pause goes on. */
int tt_ledger_settle(const struct tt_analysis *analysis, struct tt_process *process);

/* Nothing more is added: the program or the window has ended. */
void tt_ledger_close(struct tt_process *process);

/* All of the ledger's time, or if that ends in idleness, from the first hit to the last. */
struct tt_interval tt_ledger_busy_time(const struct tt_process *process);

/* The end of that, or of all but a trickle of hits. */
uint64_t tt_ledger_served_until(const struct tt_process *process);

/* The row of its host memory. False if it has none yet. */
bool tt_ledger_host_row(const struct tt_process *process, struct tt_ledger_row *row);

int tt_ledger_report(const struct tt_analysis *analysis, struct tt_report *report);
