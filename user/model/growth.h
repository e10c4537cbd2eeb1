/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Says whether a row of the ledger can show growth, and does. Findings and metrics both ask. */
#pragma once

#include "model/report.h"

#define TT_SHORTEST_WINDOW (3 * TT_SECOND)
#define TT_LONGEST_LOADING (20 * TT_SECOND) /* of a model, after its code */
#define TT_LONGEST_EXIT (3 * TT_SECOND)	    /* in which a program frees what it has */
#define TT_LEAST_GROWTH (32 << 20)

/* A compiler or an import frees most of its heap too, so only tensors show that. */
static inline bool tt_ledger_runs_requests(const struct tt_ledger_row *row)
{
	return row->has_runtime && tt_ledger_is_serving(row);
}

/* A process that has just loaded code may be loading its model too, unless it is serving. */
static inline bool tt_ledger_is_long_enough(const struct tt_ledger_row *row)
{
	bool may_be_loading = row->loaded_code && !tt_ledger_runs_requests(row);

	return row->settled_ns >= (may_be_loading ? TT_LONGEST_LOADING : TT_SHORTEST_WINDOW);
}

/* The rest are about the anonymous RSS, in a row of host memory. */
static inline bool tt_resident_is_judged(const struct tt_ledger_row *row)
{
	return row->lines[TT_LINE_ANONYMOUS].basis && tt_ledger_is_long_enough(row) &&
	       !row->lacks_samples;
}

static inline bool tt_resident_grows(const struct tt_ledger_row *row)
{
	return tt_resident_is_judged(row) &&
	       row->lines[TT_LINE_ANONYMOUS].rise >= TT_LEAST_GROWTH &&
	       row->mapped_growth >= row->lines[TT_LINE_ANONYMOUS].rise / 2;
}
