/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the probes cost the targets, and what a budget has left out to hold that down. */
#pragma once

#include "analysis/analysis.h"

#define TT_SHORT_ABSENCE 8192 /* nanoseconds between two hits of a thread */

struct tt_hit;
struct tt_process;
struct tt_known_site;

/* What one process has borne in one tenth of a second. */
struct tt_burden {
	uint64_t epoch, ns;
};

/* Of some hits that have a record. */
struct tt_mix {
	uint64_t hits, ns;
	uint64_t load_ns, op_load_ns;
};

/* All zeros is empty. */
struct tt_overhead {
	uint64_t total_ns;	      /* of all processes */
	struct tt_mix recent, priced; /* since the last cost item, and what priced that */
	struct tt_load load;
	struct tt_burden heaviest;
	bool took_stacks, ran_collector;

	uint32_t allowed; /* in billionths; 0 without a budget */
	bool running;
	struct tt_level_item level;
	uint64_t ops_from;	     /* earlier records of ops do not count */
	uint32_t thinned;	     /* the fields that have missed something to the budget */
	bool paused_before, had_ops; /* in any capture */
	struct tt_budget_row row;

	/* Of a stepped and of an emulated hit, after each short absence; 0 until one is met. */
	uint32_t prices[2][TT_SHORT_ABSENCE];
};

/* Charges a hit to its process, and returns the cost. */
uint64_t tt_overhead_put_hit(const struct tt_hit *hit, const struct tt_known_site *site);

/* Each capture has costs of its own. */
void tt_overhead_forget_prices(struct tt_overhead *overhead);

int tt_overhead_put_cost(struct tt_analysis *analysis, const struct tt_item *item);
int tt_overhead_put_level(struct tt_analysis *analysis, const struct tt_item *item);

static inline bool tt_overhead_is_paused(const struct tt_overhead *overhead)
{
	return overhead->running && overhead->level.level == TT_LEVEL_PAUSED;
}

static inline bool tt_overhead_lacks_ops(const struct tt_overhead *overhead)
{
	return overhead->ops_from == UINT64_MAX;
}

/* Before a capture is added: a budget may make slices for days, so their list has a limit. */
void tt_overhead_trim_captures(struct tt_analysis *analysis);

/* What the budget has left of @field. */
struct tt_coverage tt_overhead_coverage(const struct tt_overhead *overhead, enum tt_field field);

/* After the captures and the coverage have been reported. */
int tt_overhead_report(const struct tt_analysis *analysis, struct tt_report *report);
