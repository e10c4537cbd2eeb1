/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows the levels of tracing that a budget allowed, and so what it left out. */
#pragma once

#include "model/report.h"
#include "trace/trace.h"

#define TT_PAUSES "the capture was paused at times, to hold --max-overhead"

struct tt_levels {
	bool running;
	struct tt_level_item level; /* the last; all zeros without a budget */
	uint64_t ops_from;	    /* earlier records of ops do not count */
	uint32_t thinned;	    /* the fields that have missed something to the budget */
	bool had_ops;		    /* in any capture */
	struct tt_budget_row row;
};

int tt_levels_set(struct tt_levels *levels, const struct tt_level_item *level);

static inline bool tt_levels_paused(const struct tt_levels *levels)
{
	return levels->running && levels->level.level == TT_LEVEL_PAUSED;
}

static inline bool tt_levels_lack_ops(const struct tt_levels *levels)
{
	return levels->ops_from == UINT64_MAX;
}

/* What the budget has left of @field. */
struct tt_coverage tt_levels_coverage(const struct tt_levels *levels, enum tt_field field);

/* After the captures and the coverage have been reported. An open period lasts until @now. */
void tt_levels_report(const struct tt_levels *levels, uint64_t now, struct tt_report *report);
