/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Draws top's tables of rates, and single figures in the same notation. */
#pragma once

#include "compare/rates/rates.h"

struct tt_rate_tables {
	const struct tt_report *report; /* NULL until there are rates */
	struct tt_rates rates;
	unsigned int order; /* each table takes it modulo its number of orders */
	int scrolled;
	int furthest; /* that anything in the frame in hand could be scrolled */
};

enum tt_notation {
	TT_AS_COUNT,
	TT_AS_RATE,
	TT_AS_BYTES,
	TT_AS_CHANGE, /* of bytes */
	TT_AS_DURATION,
	TT_AS_LOAD, /* nanoseconds a second */
};

/* With the mark of @status, at the right of @width columns. */
void tt_rate_draw(int width, enum tt_notation notation, double value, enum tt_status status);

/* A bar of titles, and as many rows as fit. */
void tt_rate_tables_draw(struct tt_rate_tables *tables, enum tt_rate_list list);

static inline bool tt_rate_tables_have(const struct tt_rate_tables *tables, enum tt_field field)
{
	return tables->report->coverage[field].status != TT_UNAVAILABLE;
}
