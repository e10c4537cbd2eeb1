/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each rule reads the report alone, and adds what it finds. */
#include "findings/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "analysis/stalls.h"
#include "analysis/stuck.h"
#include "base/units.h"
#include "findings/deadlock.h"
#include "findings/growth.h"

int tt_finding_add(struct tt_report *report, struct tt_finding_row finding, const char *format, ...)
{
	tt_autofree char *message = NULL;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vasprintf(&message, format, arguments);
	va_end(arguments);
	if (length < 0) {
		message = NULL;
		return -ENOMEM;
	}
	finding.message = tt_report_string(report, message);
	return tt_vector_push(&report->findings, finding);
}

static const struct tt_double_free_row *first_double_free(const struct tt_report *report,
							  uint32_t pid, enum tt_tier tier)
{
	tt_vector_each(row, &report->double_frees)
		if (row->pid == pid && row->tier == tier)
			return row;
	return NULL;
}

static int find_double_frees_in(struct tt_report *report, const struct tt_process_row *process,
				enum tt_tier tier, size_t count)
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
	return tt_finding_add(
		report, finding, "%zu double free%s at the %s tier in process %" PRIu32 " (%s)%s",
		count, tt_plural(count), tt_tier_name(tier), process->pid, process->name, evidence);
}

static int find_double_frees(struct tt_report *report, const char **unseen)
{
	if (report->coverage[TT_FIELD_REQUEST_PAIRING].status == TT_UNAVAILABLE &&
	    report->coverage[TT_FIELD_SEGMENT_PAIRING].status == TT_UNAVAILABLE)
		*unseen = "no frees were probed";
	else if (report->coverage[TT_FIELD_REQUEST_PAIRING].status == TT_PARTIAL ||
		 report->coverage[TT_FIELD_SEGMENT_PAIRING].status == TT_PARTIAL)
		*unseen = "not all blocks were followed";
	tt_vector_each(process, &report->processes) {
		const struct tt_profile_summary *summary = &process->summary;

		if (find_double_frees_in(report, process, TT_TIER_REQUEST,
					 summary->request_pairing.double_frees) ||
		    find_double_frees_in(report, process, TT_TIER_SEGMENT,
					 summary->segment_pairing.double_frees))
			return -ENOMEM;
	}
	return 0;
}

/* Worst first, and so are the findings. docs/diagnosis.md has the thresholds. */
static const struct {
	const char *kind;
	tt_rule *find;
	bool needs_no_events; /* so neither a pause nor a loss hides anything from it */
} rules[] = {
	{ "double_free", find_double_frees, false },
	{ "failed_allocation", tt_find_failed_allocations, false },
	{ "stuck_wait", tt_find_stuck_waits, false },
	{ "deadlock", tt_find_deadlocks, false },
	{ "site_growth", tt_find_site_growth, false },
	{ "pool_growth", tt_find_pool_growth, false },
	{ "outside_growth", tt_find_outside_growth, false },
	{ "process_growth", tt_find_process_growth, true },
	{ "stalls", tt_find_stalls, false },
	{ "blocking_syncs", tt_find_blocking_syncs, false },
};

int tt_findings_report(struct tt_report *report)
{
	for (size_t index = 0; index < TT_ARRAY_SIZE(rules); index++) {
		struct tt_check_row check = { rules[index].kind, "" };
		size_t first = report->findings.count;
		bool needs_events = !rules[index].needs_no_events;

		if (rules[index].find(report, &check.unseen))
			return -ENOMEM;
		if (report->findings.count > first)
			check.unseen = "";
		else if (needs_events && report->budget.pauses && !*check.unseen)
			check.unseen = "none in the slices, but the pauses were not seen";
		else if (needs_events && report->quality.lost_events && !*check.unseen)
			check.unseen = "events were lost";
		if (tt_vector_push(&report->checks, check))
			return -ENOMEM;
		while (first < report->findings.count)
			report->findings.items[first++].kind = check.kind;
	}
	return 0;
}
