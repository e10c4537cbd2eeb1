/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds resident memory that keeps growing where the other rules of growth cannot say why. */
#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "findings/memory/unattributed.h"

/* NULL if the rules for tensors, and for what lies outside them, had all that they need. */
static const char *why_unattributed(const struct tt_report *report, const struct tt_ledger_row *row)
{
	if (report->sampling.only)
		return ", and no tensor is followed under --sample-only";
	if (!row->has_runtime)
		return "";
	if (row->paused)
		return tt_growth_heap(report, row->pid)
			       ? ""
			       : ", and the budget's pauses hide which blocks stay";
	if (!tt_growth_follows_tensors(row))
		return ", and not all of its tensors were followed";
	if (tt_ledger_evicts(row, TT_LINE_TENSORS) || tt_ledger_evicts(row, TT_LINE_POOL))
		return ", and older blocks of unknown size were freed meanwhile, as in a full "
		       "cache";
	return NULL;
}

static int add(const struct tt_report *report, struct tt_check *check,
	       const struct tt_ledger_row *row, enum tt_line index, const char *why)
{
	const struct tt_ledger_line *line = &row->lines[index];
	char message[256];

	snprintf(message, sizeof(message),
		 "process %" PRIu32 " kept growing: its %s RSS rose by %s in %s%s", row->pid,
		 index == TT_LINE_SHARED ? "shared" : "anonymous",
		 tt_format_bytes(row->loaded_code || row->outlook.exited
					 ? line->rise
					 : TT_MAX(line->end - line->start, (int64_t)0))
			 .text,
		 tt_format_duration(row->settled_ns).text, why);
	return tt_growth_add_unattributed(
		report, check, row, line->rise,
		index != TT_LINE_SHARED && (row->has_runtime || report->sampling.only), message);
}

/* A compiler, say, that has done its work and given all back. */
static bool was_a_job(const struct tt_report *report, const struct tt_ledger_row *row)
{
	if (row->has_runtime || !tt_growth_is_new(report, row) ||
	    row->pid == report->processes.items[0].pid)
		return false;
	tt_vector_each(process, &report->processes)
		if (process->pid == row->pid)
			return process->exited && !process->outcome.signal;
	return true;
}

static int judge(const struct tt_report *report, struct tt_check *check,
		 const struct tt_ledger_row *row)
{
	int64_t rise = row->lines[TT_LINE_ANONYMOUS].rise;
	const char *why = why_unattributed(report, row);
	bool is_explained = tt_growth_is_explained(report, row->pid);

	if (row->lacks_samples || !tt_growth_is_judged(report, row) || was_a_job(report, row))
		return 0;
	/* The outlook leaves out a segment that is only being paged in. */
	if (!is_explained &&
	    row->lines[TT_LINE_SHARED].rise >= TT_MAX(rise, (int64_t)TT_LEAST_GROWTH) &&
	    row->outlook.kind_growth[TT_RESIDENT_SHARED] >= TT_LEAST_GROWTH / 2)
		return add(report, check, row, TT_LINE_SHARED, "");
	if (rise < TT_LEAST_GROWTH || !why || tt_growth_is_attributed(report, row, rise) ||
	    (is_explained && row->has_runtime))
		return 0;
	if (tt_growth_heap(report, row->pid) || tt_growth_is_in_new_memory(report, row, rise))
		return add(report, check, row, TT_LINE_ANONYMOUS, why);
	check->unchecked = TT_MAPPED_BEFORE;
	return 0;
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	check->unchecked = tt_growth_unjudged(report);
	tt_vector_each(row, &report->ledger)
		if (row->lines[TT_LINE_ANONYMOUS].basis && judge(report, check, row))
			return -ENOMEM;
	return 0;
}

const struct tt_finding_rule tt_process_growth_rule = { .kind = "process_growth",
							.find = find,
							.needs_no_events = true };
