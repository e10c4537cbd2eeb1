/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps the hits of the events of --heap apart from all others. Their calls are on a second stack
 * of each thread, so that they end no op, break no silence and are never among the last events.
 */
#pragma once

#include "analysis/core/process.h"

/* These mean what the like members of the process do. */
struct tt_heap_hits {
	struct tt_map threads;
	size_t swept_count;
	bool withdrawn;
	uint64_t count, first, last;
	uint64_t losses;
	uint64_t lost_at; /* when it last took account of some */
};

struct tt_heap_hits *tt_heap_hits_of(const struct tt_process *process);
