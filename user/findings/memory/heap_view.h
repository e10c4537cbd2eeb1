/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What --heap shows of a process as a whole. */
#pragma once

#include "findings/memory/growth.h"

/* Whether --heap was given. If not, @check says so. */
bool tt_growth_has_heap(const struct tt_report *report, struct tt_check *check);

/* NULL without --heap. */
const struct tt_heap_totals_row *tt_growth_heap(const struct tt_report *report, uint32_t pid);
const struct tt_mapping_totals_row *tt_growth_mappings(const struct tt_report *report,
						       uint32_t pid);

/* Whether no block can have come unseen, but for a moment. */
bool tt_growth_knows_live(const struct tt_ledger_row *row, const struct tt_heap_totals_row *heap);

/* By how much all that is in use has grown: blocks, tensors, and the program's own mappings. */
int64_t tt_growth_of_live(const struct tt_report *report, const struct tt_ledger_row *row);

/* Whether @bytes, seen in a budget's slices alone, came about as fast as @all did in the window. */
bool tt_growth_keeps_pace(const struct tt_report *report, uint64_t bytes, uint64_t all);

/* Whether a finding of a kind that needs --heap accounts for a fair part of @rise. */
bool tt_growth_is_attributed(const struct tt_report *report, const struct tt_ledger_row *row,
			     int64_t rise);
