/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When a process loaded, served and idled, by which its growth is judged. All zeros is empty. */
#pragma once

#include "analysis/core/process.h"
#include "analysis/ledger/series.h"

/* How much a process had done by some time. */
struct tt_effort {
	uint64_t time, hits, active_ns;
	double freed_share;
};

struct tt_workload {
	uint64_t start, end; /* of its samples */
	uint64_t first_losses;
	/* The process's, as of the last sample; 0 for none in the window. */
	uint64_t loaded_at, started_at, first_hit, last_hit;
	uint64_t unused_until; /* the last sample before its first tensor */
	uint64_t paused_at;    /* the last time that it was, or 0 */
	uint64_t active_ns;    /* between samples with a hit or a pause in between */
	/* At the first sample, and when it last did more than answer a call now and then. */
	struct tt_effort first, served;
	struct tt_series hits; /* so far */
	bool lost_events;
	bool sampled;
};

/* With each sample of the RSS. The second only catches up with the process, at its end. */
void tt_workload_sample(struct tt_workload *work, const struct tt_process *process, uint64_t time);
void tt_workload_read(struct tt_workload *work, const struct tt_process *process);

/* See ledger.h. */
struct tt_interval tt_workload_busy_time(const struct tt_workload *work);
uint64_t tt_workload_served_until(const struct tt_workload *work);

/* Fills in all of a row that is the same in each place. */
void tt_workload_describe(const struct tt_workload *work, const struct tt_process *process,
			  struct tt_ledger_row *row);

/* A leak stops when the requests do. So does a slow import, but no request runs meanwhile. */
bool tt_workload_served_until_idle(const struct tt_workload *work, const struct tt_ledger_row *row);
