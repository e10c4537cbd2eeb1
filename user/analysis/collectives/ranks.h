/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Matches each collective across the traced ranks of its group, to say which one came last. */
#pragma once

#include "analysis/core/process.h"
#include "model/ops/collectives.h"

/* One rank's part in one collective. */
struct tt_arrival {
	const char *group; /* one of the analysis's texts */
	struct tt_group_place place;
	uint32_t sequence;
	uint32_t name, tid;
	uint64_t start;
};

int tt_ranks_arrive(const struct tt_process *process, const struct tt_arrival *arrival);
void tt_ranks_leave(const struct tt_process *process, const struct tt_arrival *arrival,
		    uint64_t end);

/* How often a process has been seen in a group for the first time. */
uint64_t tt_ranks_joins(const struct tt_analysis *analysis);
