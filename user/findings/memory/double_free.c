/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the processes that have freed a block twice. The analysis has done the proving. */
#include <inttypes.h>

#include "base/units.h"
#include "findings/rule.h"

static const struct tt_double_free_row *first_double_free(const struct tt_report *report,
							  uint32_t pid, enum tt_tier tier)
{
	tt_vector_each(row, &report->double_frees)
		if (row->pid == pid && row->tier == tier)
			return row;
	return NULL;
}

static int judge(const struct tt_report *report, struct tt_check *check,
		 const struct tt_process_row *process, enum tt_tier tier, size_t count)
{
	const struct tt_double_free_row *row = first_double_free(report, process->pid, tier);
	struct tt_finding_row finding = {
		.pid = process->pid,
		.advice = "two owners hold this block: compare its two frees, with --stacks if "
			  "they have no site",
	};
	char evidence[TT_LONG_ATTACHMENT + 64] = "";

	if (!count)
		return 0;
	/* The rows may have been full before this process had one. */
	if (row) {
		finding.stack = row->freed_again.stack;
		snprintf(evidence, sizeof(evidence),
			 ", first 0x%" PRIx64 " on thread %" PRIu32 "%s%s", row->id,
			 row->freed_again.tid, *row->freed_again.op ? " in " : "",
			 row->freed_again.op);
	}
	return tt_check_add(
		check, finding, "%zu double free%s at the %s tier in process %" PRIu32 " (%s)%s",
		count, tt_plural(count), tt_tier_name(tier), process->pid, process->name, evidence);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	if (report->coverage[TT_FIELD_REQUEST_PAIRING].status == TT_UNAVAILABLE &&
	    report->coverage[TT_FIELD_SEGMENT_PAIRING].status == TT_UNAVAILABLE)
		check->unchecked = "no frees were probed";
	else if (report->coverage[TT_FIELD_REQUEST_PAIRING].status == TT_PARTIAL ||
		 report->coverage[TT_FIELD_SEGMENT_PAIRING].status == TT_PARTIAL)
		check->unchecked = "not all blocks were followed";
	tt_vector_each(process, &report->processes) {
		const struct tt_profile_summary *summary = &process->summary;

		if (judge(report, check, process, TT_TIER_REQUEST,
			  summary->request_pairing.double_frees) ||
		    judge(report, check, process, TT_TIER_SEGMENT,
			  summary->segment_pairing.double_frees))
			return -ENOMEM;
	}
	return 0;
}

const struct tt_finding_rule tt_double_free_rule = { .kind = "double_free", .find = find };
