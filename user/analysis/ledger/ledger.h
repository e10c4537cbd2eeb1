/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Says where the memory of each process is, over its last window: a capture, or all the slices and
 * pauses of a budget.
 */
#pragma once

#include "analysis/core/process.h"

/* An allocator's own total of TT_LINE_TENSORS or TT_LINE_POOL. */
int tt_ledger_put_total(struct tt_process *process, struct tt_place place, uint32_t pack,
			enum tt_line line, uint64_t bytes);

/* All of the ledger's time, or if that ends in idleness, from the first hit to the last. */
struct tt_interval tt_ledger_busy_time(const struct tt_process *process);

/* The end of that, or of all but a trickle of hits. */
uint64_t tt_ledger_served_until(const struct tt_process *process);
