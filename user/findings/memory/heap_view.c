/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/memory/heap_view.h"

#include "model/report_schema.h"

bool tt_growth_has_heap(const struct tt_report *report, struct tt_check *check)
{
	if (report->heaps.count || report->mapping_totals.count)
		return true;
	check->unchecked = TT_NEEDS_HEAP;
	check->unasked = true;
	return false;
}

const struct tt_heap_totals_row *tt_growth_heap(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(row, &report->heaps)
		if (row->pid == pid)
			return row;
	return NULL;
}

const struct tt_mapping_totals_row *tt_growth_mappings(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(row, &report->mapping_totals)
		if (row->pid == pid)
			return row;
	return NULL;
}

bool tt_growth_knows_live(const struct tt_ledger_row *row, const struct tt_heap_totals_row *heap)
{
	return heap->known && row->lines[TT_LINE_MALLOC].basis && row->missed != TT_MISSED_MUCH &&
	       (heap->coverage.status <= TT_INFERRED || row->missed == TT_MISSED_LITTLE ||
		row->started);
}

/* Since the process last loaded code: to its highest point, or to the floor of its last. */
static int64_t settled_growth(const struct tt_report *report, const struct tt_ledger_row *row,
			      enum tt_line line, bool to_peak)
{
	uint64_t since = row->end_ns - row->settled_ns, first = UINT64_MAX, last = 0;

	tt_vector_each(curve, &report->curves) {
		if (!row->lines[line].basis || curve->pid != row->pid || curve->line != line ||
		    tt_place_compare(curve->place, row->place))
			continue;
		tt_vector_each(point, &curve->points) {
			if (point->start_ns < since)
				continue;
			first = TT_MIN(first, point->low);
			last = to_peak ? TT_MAX(last, point->high) : point->low;
		}
	}
	return (int64_t)TT_MIN(last - TT_MIN(last, first), (uint64_t)TT_MOST_GROWTH);
}

static int64_t growth_of_blocks(const struct tt_report *report, const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *in_use = &row->lines[TT_LINE_MALLOC];
	/* A request in flight is no growth. But if the RSS fell too, it may be what raised that. */
	bool to_peak = !row->lines[TT_LINE_ANONYMOUS].rise || row->outlook.exited;
	int64_t runtime = TT_MAX(settled_growth(report, row, TT_LINE_TENSORS, to_peak),
				 settled_growth(report, row, TT_LINE_POOL, to_peak));

	if (row->loaded_code)
		return TT_MAX(in_use->rise,
			      settled_growth(report, row, TT_LINE_HEAP, to_peak) + runtime);
	if (to_peak)
		return TT_MAX(tt_peak_growth(in_use), runtime);
	return TT_MAX(TT_MAX(in_use->rise, TT_MIN(in_use->end, 2 * in_use->peak_rise)),
		      tt_ledger_evicts(row, TT_LINE_TENSORS) ? 0 : runtime);
}

int64_t tt_growth_of_live(const struct tt_report *report, const struct tt_ledger_row *row)
{
	double bytes = (double)TT_MAX(growth_of_blocks(report, row), (int64_t)0);

	tt_vector_each(mapping, &report->mappings) {
		double share = tt_gains_share_since(&mapping->gains, row->end_ns - row->settled_ns);

		if (mapping->pid == row->pid && mapping->mapper != TT_MAPPER_MALLOC &&
		    mapping->kind != TT_RESIDENT_HEAP && mapping->kind != TT_RESIDENT_FILE)
			bytes += share * (double)(mapping->measured ? mapping->resident_bytes
								    : mapping->bytes);
	}
	return (int64_t)TT_MIN(bytes, (double)TT_MOST_GROWTH);
}

bool tt_growth_keeps_pace(const struct tt_report *report, uint64_t bytes, uint64_t all)
{
	double expected = (double)all * (double)report->budget.seen_ns /
			  (double)(report->budget.span_ns ?: 1);

	return bytes && (double)bytes >= expected / 2 && (double)bytes <= expected * 3;
}

/* A buffer that has doubled once is one step of the heap in use, which is no trend. */
static bool has_blamed_block(const struct tt_report *report, uint32_t pid, int64_t rise)
{
	tt_vector_each(finding, &report->findings) {
		if (finding->pid != pid || !strstr(finding->kind, "_growth"))
			continue;
		tt_vector_each(heap, &report->heap)
			if (heap->pid == pid && heap->stack.frames == finding->stack.frames &&
			    heap->all.most_bytes >= (uint64_t)rise / 2)
				return true;
	}
	return false;
}

bool tt_growth_is_attributed(const struct tt_report *report, const struct tt_ledger_row *row,
			     int64_t rise)
{
	tt_vector_each(finding, &report->findings)
		if (finding->pid == row->pid && !strcmp(finding->kind, "heap_retention"))
			return true;
	return tt_growth_heap(report, row->pid) && tt_growth_is_explained(report, row->pid) &&
	       (tt_growth_of_live(report, row) >= rise / 8 ||
		has_blamed_block(report, row->pid, rise));
}
