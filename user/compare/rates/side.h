/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files that make rates share. */
#pragma once

#include "compare/rates/rates.h"

/* One of the two reports. */
struct tt_rate_side {
	const struct tt_report *report;
	double sign;
	double present; /* 1 for the later one, else 0 */
	const struct tt_map *running;
};

static inline struct tt_rate_row tt_rate_counted(const struct tt_rate_side *side, const char *name,
						 uint64_t count, uint64_t amount)
{
	return (struct tt_rate_row){
		.name = name,
		.values = { [TT_MEASURE_COUNT] = side->sign * (double)count,
			    [TT_MEASURE_AMOUNT] = side->sign * (double)amount,
			    [TT_MEASURE_TOTAL] = side->present * (double)count,
			    [TT_MEASURE_SPENT] = side->present * (double)amount },
	};
}

/* Adds one side's rows to the lists from TT_RATES_STEPS on. */
int tt_rates_add_model(struct tt_rates *rates, const struct tt_rate_side *side);
