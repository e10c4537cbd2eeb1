/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the allocations that failed, other than those that a pool tries again. */
#include <inttypes.h>

#include "base/units.h"
#include "findings/rule.h"

static int find(const struct tt_report *report, struct tt_check *check)
{
	if (report->coverage[TT_FIELD_ALLOCATIONS].status == TT_UNAVAILABLE &&
	    report->coverage[TT_FIELD_SEGMENT_ALLOCATIONS].status == TT_UNAVAILABLE)
		check->unchecked = "no allocator was probed";
	else if (report->coverage[TT_FIELD_ALLOCATIONS].status == TT_PARTIAL ||
		 report->coverage[TT_FIELD_SEGMENT_ALLOCATIONS].status == TT_PARTIAL)
		check->unchecked = "not all allocations were seen";
	tt_vector_each(row, &report->failed_allocations) {
		struct tt_finding_row finding = {
			.pid = row->pid,
			.advice = "compare it with the ledger: much reserved and little held means "
				  "a fragmented pool; else ask for less at once",
			.stack = row->stack,
		};

		if (row->pooled)
			continue;
		if (tt_check_add(check, finding,
				 "%s allocation%s failed at the %s tier in process %" PRIu32
				 "%s%s%s%s",
				 tt_format_count(row->count).text, tt_plural(row->count),
				 tt_tier_name(row->tier), row->pid,
				 row->largest_bytes ? ", the largest of " : "",
				 row->largest_bytes ? tt_format_bytes(row->largest_bytes).text : "",
				 *row->op ? ", in " : "", row->op))
			return -ENOMEM;
	}
	return 0;
}

const struct tt_finding_rule tt_failed_allocation_rule = { .kind = "failed_allocation",
							   .find = find };
