/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds resident memory that keeps growing where the other rules of growth cannot say why. */
#include <inttypes.h>

#include "base/units.h"
#include "findings/memory/growth.h"

/* NULL if the other rules had all that they need. */
static const char *why_unattributed(const struct tt_report *report, const struct tt_ledger_row *row)
{
	if (report->sampling.only)
		return "no tensor is followed under --sample-only";
	if (row->paused)
		return "the budget's pauses hide which blocks stay";
	if (!tt_growth_follows_tensors(row))
		return "not all of its tensors were followed";
	if (tt_ledger_evicts(row, TT_LINE_TENSORS) || tt_ledger_evicts(row, TT_LINE_POOL))
		return "older blocks of unknown size were freed meanwhile, so no site is blamed";
	return NULL;
}

static const char *how_to_attribute(const struct tt_report *report, const struct tt_ledger_row *row)
{
	if (report->sampling.only)
		return "to see where, record for 10 s with --stacks --ops none, and without "
		       "--sample-only";
	if (row->paused)
		return "to see where, record for 10 s with --stacks --ops none, and without "
		       "--max-overhead";
	if (!tt_growth_follows_tensors(row))
		return "to see where, mend what coverage reports, and record for longer, with "
		       "--stacks";
	return "record with --stacks until any cache has turned over. If the growth levels off, "
	       "malloc was keeping what the cache freed";
}

static int add_process_growth(const struct tt_report *report, struct tt_check *check,
			      const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *line = &row->lines[TT_LINE_ANONYMOUS];
	struct tt_finding_row finding = { .pid = row->pid,
					  .advice = how_to_attribute(report, row) };

	return tt_check_add(
		check, finding,
		"process %" PRIu32 " kept growing: its anonymous RSS rose by %s in %s, "
		"and %s",
		row->pid,
		tt_format_bytes(row->loaded_code ? line->rise
						 : TT_MAX(line->end - line->start, (int64_t)0))
			.text,
		tt_format_duration(row->settled_ns).text, why_unattributed(report, row));
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	check->unchecked = tt_growth_unjudged(report);
	tt_vector_each(row, &report->ledger) {
		if (!tt_resident_rises(row) || !why_unattributed(report, row) ||
		    tt_growth_is_explained(report, row->pid))
			continue;
		if (!tt_resident_grows(row))
			check->unchecked = TT_MAPPED_BEFORE;
		else if (add_process_growth(report, check, row))
			return -ENOMEM;
	}
	return 0;
}

const struct tt_finding_rule tt_process_growth_rule = { .kind = "process_growth",
							.find = find,
							.needs_no_events = true };
