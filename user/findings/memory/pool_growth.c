/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds a pool that keeps growing while the tensors in it do not. */
#include <inttypes.h>

#include "base/units.h"
#include "findings/memory/growth.h"

#define POOL_OVER_TENSORS 4

static bool follows_both_tiers(const struct tt_ledger_row *row)
{
	return tt_growth_is_followed(row, TT_TIER_REQUEST) &&
	       tt_growth_is_followed(row, TT_TIER_SEGMENT);
}

static bool has_failed(const struct tt_report *report, const struct tt_ledger_row *row)
{
	tt_vector_each(failed, &report->failed_allocations)
		if (failed->pid == row->pid && !tt_place_compare(failed->place, row->place))
			return true;
	return false;
}

static bool pool_grows(const struct tt_report *report, const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *tensors = &row->lines[TT_LINE_TENSORS];
	const struct tt_ledger_line *pool = &row->lines[TT_LINE_POOL];
	int64_t growth = pool->end - pool->start;

	if (!follows_both_tiers(row) || !tensors->basis ||
	    (pool->basis == TT_LEDGER_RELATIVE && pool->unsized_frees) ||
	    growth < TT_LEAST_GROWTH || growth < POOL_OVER_TENSORS * tt_peak_growth(tensors))
		return false;
	/* A pool that has run out is past its warm-up, however soon. */
	return has_failed(report, row) ||
	       (tt_ledger_is_long_enough(row) && pool->rise >= TT_LEAST_GROWTH);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	check->unchecked = tt_growth_holds_for_all(report, follows_both_tiers)
				   ? tt_growth_unjudged(report)
				   : "not all tensors and segments were followed";
	tt_vector_each(row, &report->ledger) {
		const struct tt_ledger_line *pool = &row->lines[TT_LINE_POOL];
		struct tt_finding_row finding = {
			.pid = row->pid,
			.advice =
				"the pool keeps blocks that later requests do not fit: pad inputs "
				"to a few sizes, run the largest first, or have the pool release "
				"its cache",
		};

		if (!pool_grows(report, row))
			continue;
		if (tt_growth_add(
			    check, row, finding,
			    "the pool of %s memory in process %" PRIu32
			    " grew by %s within %s, while tensors grew by %s at most",
			    tt_memory_kind_name(row->place.memory), row->pid,
			    tt_format_bytes(pool->end - pool->start).text,
			    tt_format_duration(tt_report_age(report, row->start_ns)).text,
			    tt_format_bytes(tt_peak_growth(&row->lines[TT_LINE_TENSORS])).text))
			return -ENOMEM;
	}
	return 0;
}

const struct tt_finding_rule tt_pool_growth_rule = { .kind = "pool_growth", .find = find };
