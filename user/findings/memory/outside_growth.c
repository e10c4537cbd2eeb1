/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds resident memory that keeps growing outside the runtime's allocator. */
#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "findings/memory/unattributed.h"

/* Not what the start of a program took, nor what is left after its exit. */
static int64_t growth_of(const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *outside = &row->lines[TT_LINE_OUTSIDE];

	return row->started || row->outlook.exited ? outside->rise : outside->end;
}

/* Freed tensors may stay resident, in libc's heap or in an older pool, up to their peak. */
static bool grows_outside(const struct tt_report *report, const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *lines = row->lines;
	int64_t least = TT_LEAST_GROWTH + tt_peak_growth(&lines[TT_LINE_TENSORS]);

	return tt_growth_follows_tensors(row) && growth_of(row) >= TT_LEAST_GROWTH &&
	       lines[TT_LINE_OUTSIDE].rise >= TT_LEAST_GROWTH &&
	       lines[TT_LINE_ANONYMOUS].rise >= least && tt_growth_is_judged(report, row);
}

/* A CPU device, or an integrated one, keeps its memory in the process's own. */
static bool may_be_on_devices(const struct tt_report *report, const struct tt_ledger_row *host)
{
	int64_t rest = growth_of(host);

	tt_vector_each(row, &report->ledger)
		if (row->pid == host->pid && row->place.memory == TT_MEMORY_DEVICE && rest > 0)
			rest -= TT_MAX(tt_peak_growth(&row->lines[TT_LINE_TENSORS]),
				       tt_peak_growth(&row->lines[TT_LINE_POOL]));
	return rest < TT_LEAST_GROWTH;
}

static bool may_be_gaps(const struct tt_report *report, const struct tt_ledger_row *row)
{
	return tt_growth_is_explained(report, row->pid) &&
	       growth_of(row) <= 2 * tt_peak_growth(&row->lines[TT_LINE_TENSORS]);
}

static int add_outside_growth(const struct tt_report *report, struct tt_check *check,
			      const struct tt_ledger_row *row)
{
	bool has_tensors = row->lines[TT_LINE_TENSORS].basis;
	char message[256];

	snprintf(message, sizeof(message),
		 "process %" PRIu32 " kept growing, by %s in %s, outside the runtime's allocator, "
		 "while %s grew by %s at most",
		 row->pid, tt_format_bytes(growth_of(row)).text,
		 tt_format_duration(row->started ? row->settled_ns : row->end_ns - row->start_ns)
			 .text,
		 has_tensors ? "tensors" : "its pool",
		 tt_format_bytes(
			 tt_peak_growth(&row->lines[has_tensors ? TT_LINE_TENSORS : TT_LINE_POOL]))
			 .text);
	return tt_growth_add_unattributed(report, check, row, row->lines[TT_LINE_OUTSIDE].rise,
					  false, message);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	check->unchecked = tt_growth_tensors_unjudged(report);
	tt_vector_each(row, &report->ledger) {
		const struct tt_ledger_line *outside = &row->lines[TT_LINE_OUTSIDE];

		if (!grows_outside(report, row) ||
		    tt_growth_is_attributed(report, row, outside->rise))
			continue;
		if (may_be_gaps(report, row))
			check->unchecked = "the rest of the growth may be the gaps that a leak of "
					   "tensors leaves in malloc's heap: mend that first";
		else if (!tt_growth_heap(report, row->pid) &&
			 !tt_growth_is_in_new_memory(report, row, growth_of(row)))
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
