/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/memory/growth.h"

bool tt_growth_is_followed(const struct tt_ledger_row *row, enum tt_tier tier)
{
	return row->pairing[tier] <= TT_INFERRED && row->missed != TT_MISSED_MUCH;
}

bool tt_growth_follows_tensors(const struct tt_ledger_row *row)
{
	bool has_tensors = row->pairing[TT_TIER_REQUEST] != TT_UNAVAILABLE;

	return tt_growth_is_followed(row, has_tensors ? TT_TIER_REQUEST : TT_TIER_SEGMENT);
}

bool tt_growth_holds_for_all(const struct tt_report *report,
			     bool (*holds)(const struct tt_ledger_row *row))
{
	bool any = false;

	tt_vector_each(row, &report->ledger) {
		if (holds(row))
			any = true;
		else if (row->has_runtime && row->end_ns - row->start_ns >= TT_SHORTEST_WINDOW)
			return false;
	}
	return any;
}

const char *tt_growth_unjudged(const struct tt_report *report)
{
	const char *reason =
		"growth needs a window of 3 s, or up to 20 s after code was last loaded";

	tt_vector_each(row, &report->ledger) {
		if (!row->has_runtime || !tt_ledger_is_long_enough(row))
			continue;
		if (row->lacks_samples)
			return "part of the window has no sample of memory: take another";
		reason = "";
	}
	return reason;
}

const char *tt_growth_tensors_unjudged(const struct tt_report *report)
{
	return tt_growth_holds_for_all(report, tt_growth_follows_tensors)
		       ? tt_growth_unjudged(report)
		       : "not all tensors were followed";
}

bool tt_growth_is_explained(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(finding, &report->findings)
		if (finding->pid == pid && strstr(finding->kind, "_growth"))
			return true;
	return false;
}
