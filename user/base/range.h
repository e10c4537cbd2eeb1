/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A range of addresses or offsets, which ends just before @end. */
#pragma once

#include "base/common.h"

struct tt_range {
	uint64_t start, end;
};

static inline bool tt_range_holds(struct tt_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static inline void tt_range_narrow(struct tt_range *range, uint64_t start, uint64_t end)
{
	*range = (struct tt_range){ TT_MAX(range->start, start), TT_MIN(range->end, end) };
}
