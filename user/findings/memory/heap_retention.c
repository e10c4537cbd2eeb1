/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds an allocator that keeps what was freed: the RSS rises while the live heap does not. */
#include <inttypes.h>

#include "findings/memory/heap_view.h"

#define LEAST_CLIMB (10 * TT_SECOND)

/*
 * A program that trims its heap now and then has an RSS that climbs for long, falls, and climbs
 * again. Returns the longest climb, if that is all that the RSS did.
 */
static int64_t climb_between_trims(const struct tt_ledger_row *row,
				   const struct tt_curve_row *curve, uint64_t *climb_ns)
{
	uint64_t since = row->end_ns - row->settled_ns;
	struct tt_gains gains = { .start_ns = since, .end_ns = row->end_ns };
	const struct tt_curve_point *foot = NULL;
	uint64_t height = 0, top = 0;

	*climb_ns = 0;
	tt_vector_each(point, &curve->points) {
		if (point->start_ns < since)
			continue;
		if (!foot || point->low + TT_LEAST_GROWTH < top) {
			foot = point;
			top = point->low;
		}
		if (point->low <= top)
			continue;
		tt_gains_add(&gains, point->start_ns, point->low - top);
		top = point->low;
		if (point->start_ns - foot->start_ns > *climb_ns) {
			*climb_ns = point->start_ns - foot->start_ns;
			height = top - foot->low;
		}
	}
	return *climb_ns >= TT_MAX(LEAST_CLIMB, row->settled_ns / 3) && height <= INT64_MAX / 4 &&
			       tt_gains_trend(&gains, since, row->end_ns)
		       ? (int64_t)height
		       : 0;
}

static int64_t rise_of(const struct tt_report *report, const struct tt_ledger_row *row,
		       uint64_t *rise_ns)
{
	const struct tt_ledger_line *anonymous = &row->lines[TT_LINE_ANONYMOUS];

	*rise_ns = row->settled_ns;
	tt_vector_each(curve, &report->curves)
		if (!anonymous->rise && curve->pid == row->pid && curve->line == TT_LINE_RSS)
			return TT_MIN(climb_between_trims(row, curve, rise_ns),
				      anonymous->peak - TT_MIN(anonymous->start, anonymous->end));
	return anonymous->rise;
}

static uint64_t freed_bytes(const struct tt_report *report, const struct tt_heap_totals_row *heap)
{
	uint64_t bytes = heap->allocated_bytes - heap->live_bytes;

	tt_vector_each(row, &report->memory)
		if (row->pid == heap->pid && row->place.memory == TT_MEMORY_HOST)
			bytes += row->allocated_bytes - row->live_bytes;
	return bytes;
}

/* What malloc's memory gained. That of some allocators looks like any other anonymous memory. */
static int64_t rise_of_heap(const struct tt_report *report, const struct tt_ledger_row *row)
{
	const struct tt_outlook *outlook = &row->outlook;
	bool is_unnamed = tt_growth_maps_ahead(report, row->pid);

	/* A block with a mapping of its own goes back when it is freed. */
	if (outlook->name && !strcmp(outlook->name, TT_MALLOC_MAPPED))
		return 0;
	tt_vector_each(mapping, &report->mappings)
		is_unnamed |= mapping->pid == row->pid && mapping->mapper == TT_MAPPER_MALLOC &&
			      mapping->bytes >= TT_LEAST_AT_A_SITE;
	return (int64_t)(outlook->kind_growth[TT_RESIDENT_HEAP] +
			 (is_unnamed ? outlook->kind_growth[TT_RESIDENT_ANONYMOUS] : 0));
}

static int judge(const struct tt_report *report, struct tt_check *check,
		 const struct tt_ledger_row *row, const struct tt_heap_totals_row *heap)
{
	struct tt_finding_row finding = { .pid = row->pid };
	char advice[1024];
	int64_t live = tt_growth_of_live(report, row), rise;
	uint64_t rise_ns;

	rise = rise_of(report, row, &rise_ns);
	/* A leak leaves some gaps too, and they go when it is mended. */
	if (rise < TT_LEAST_GROWTH ||
	    live > rise / (tt_growth_is_explained(report, row->pid) ? 8 : 2) ||
	    freed_bytes(report, heap) < (uint64_t)(rise - live) / 2 ||
	    (row->lines[TT_LINE_ANONYMOUS].rise && rise_of_heap(report, row) < (rise - live) / 2))
		return 0;
	snprintf(
		advice, sizeof(advice),
		"%.800s. If that does not help, small blocks that live long are pinning the pages: "
		"keep fewer of them, or reuse buffers of a few sizes",
		*heap->remedy ? heap->remedy : "have the allocator give freed memory back sooner");
	finding.advice = advice;
	return tt_growth_add(
		check, row, finding,
		"the allocator of process %" PRIu32 " (%s) keeps memory that was freed: anonymous "
		"RSS rose by %s in %s, while all that is live, tensors too, grew by %s at most%s",
		row->pid, heap->allocator, tt_format_bytes(rise).text,
		tt_format_duration(rise_ns).text, tt_format_bytes(live).text,
		row->mapped_growth < rise / 2 && row->lines[TT_LINE_ANONYMOUS].rise
			? ". Older blocks that are being filled would look the same"
			: "");
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	const struct tt_coverage *domain = &report->domains[TT_DOMAIN_HEAP];

	if (!tt_growth_has_heap(report, check))
		return 0;
	check->unchecked =
		domain->status >= TT_PARTIAL ? domain->reason : tt_growth_unjudged(report);
	tt_vector_each(row, &report->ledger) {
		const struct tt_heap_totals_row *heap = tt_growth_heap(report, row->pid);

		if (heap && tt_growth_knows_live(row, heap) && tt_growth_is_judged(report, row) &&
		    judge(report, check, row, heap))
			return -ENOMEM;
	}
	return 0;
}

const struct tt_finding_rule tt_heap_retention_rule = { .kind = "heap_retention",
							.find = find,
							.needs_no_events = true };
