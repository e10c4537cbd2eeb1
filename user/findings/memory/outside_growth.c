/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds resident memory that keeps growing outside the runtime's allocator. */
#include <inttypes.h>

#include "base/units.h"
#include "findings/memory/growth.h"

/* Freed tensors may stay resident, in libc's heap or in an older pool, up to their peak. */
static bool grows_outside(const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *lines = row->lines;
	int64_t least = TT_LEAST_GROWTH + tt_peak_growth(&lines[TT_LINE_TENSORS]);

	return tt_growth_follows_tensors(row) && tt_ledger_is_long_enough(row) &&
	       lines[TT_LINE_OUTSIDE].end >= TT_LEAST_GROWTH &&
	       lines[TT_LINE_OUTSIDE].rise >= TT_LEAST_GROWTH &&
	       lines[TT_LINE_ANONYMOUS].rise >= least;
}

/* A CPU device, or an integrated one, keeps its memory in the process's own. */
static bool may_be_on_devices(const struct tt_report *report, const struct tt_ledger_row *host)
{
	int64_t rest = host->lines[TT_LINE_OUTSIDE].end;

	tt_vector_each(row, &report->ledger)
		if (row->pid == host->pid && row->place.memory == TT_MEMORY_DEVICE && rest > 0)
			rest -= TT_MAX(tt_peak_growth(&row->lines[TT_LINE_TENSORS]),
				       tt_peak_growth(&row->lines[TT_LINE_POOL]));
	return rest < TT_LEAST_GROWTH;
}

static int add_outside_growth(const struct tt_report *report, struct tt_check *check,
			      const struct tt_ledger_row *row)
{
	bool has_tensors = row->lines[TT_LINE_TENSORS].basis;
	struct tt_finding_row finding = {
		.pid = row->pid,
		.advice = "no live tensor holds it: look at the program's own buffers and objects, "
			  "and at other libraries, with a heap profiler. If it levels off, or goes "
			  "with MALLOC_MMAP_THRESHOLD_=131072, malloc was keeping freed memory",
	};

	if (tt_growth_is_explained(report, row->pid) &&
	    row->lines[TT_LINE_OUTSIDE].end <= tt_peak_growth(&row->lines[TT_LINE_TENSORS]))
		finding.advice = "mend the growth of tensors first: this may be only the gaps that "
				 "they leave in malloc's heap. If it stays, use a heap profiler";
	return tt_check_add(
		check, finding,
		"process %" PRIu32 " kept growing, by %s in %s, outside the runtime's allocator, "
		"while %s grew by %s at most",
		row->pid, tt_format_bytes(row->lines[TT_LINE_OUTSIDE].end).text,
		tt_format_duration(row->end_ns - row->start_ns).text,
		has_tensors ? "tensors" : "its pool",
		tt_format_bytes(
			tt_peak_growth(&row->lines[has_tensors ? TT_LINE_TENSORS : TT_LINE_POOL]))
			.text);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	check->unchecked = tt_growth_tensors_unjudged(report);
	tt_vector_each(row, &report->ledger) {
		if (!grows_outside(row))
			continue;
		if (row->mapped_growth < row->lines[TT_LINE_OUTSIDE].end / 2)
			check->unchecked = TT_MAPPED_BEFORE;
		else if (may_be_on_devices(report, row))
			check->unchecked =
				"RSS grew, but so did a device's memory, which may be part of it";
		else if (add_outside_growth(report, check, row))
			return -ENOMEM;
	}
	return 0;
}

const struct tt_finding_rule tt_outside_growth_rule = { .kind = "outside_growth", .find = find };
