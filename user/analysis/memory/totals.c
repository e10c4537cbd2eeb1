/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps what allocators say of themselves, which includes the blocks from before the window. */
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/ledger/ledger.h"
#include "analysis/memory/usage.h"

#define PACK_SHIFT 48 /* in the key of an allocator, above its place */

/* struct tt_allocator_row by pack and place. */
TT_PROCESS_STATE(totals, struct tt_map, allocators_of);

static void read_gauge(struct tt_gauge *gauge, const struct tt_call *call, enum tt_operand operand)
{
	uint64_t bytes;

	if (tt_call_evaluate(call, operand, &bytes))
		*gauge = (struct tt_gauge){ true, bytes, TT_MAX(gauge->peak_bytes, bytes) };
}

static int tell_ledger(const struct tt_hit *hit, const struct tt_call *call, struct tt_place place,
		       enum tt_line line, const struct tt_gauge *gauge)
{
	enum tt_meter meter = line == TT_LINE_POOL ? TT_METER_RESERVED : TT_METER_ALLOCATED;

	if (!gauge->known)
		return 0;
	tt_observe_reading(hit->process, meter, place, hit->record->time, gauge->bytes);
	return tt_ledger_put_total(hit->process, place, call->known->spec.pack, line, gauge->bytes);
}

static int exit_totals(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_allocator_row *row;
	struct tt_place place;
	uint64_t key;

	if (call->ending != TT_RETURNED)
		return 0;
	place = tt_place_of(hit, call);
	key = (uint64_t)call->known->spec.pack << PACK_SHIFT | tt_place_key(place);
	row = tt_map_obtain(allocators_of(hit->process), key, sizeof(*row));
	if (!row)
		return -ENOMEM;
	row->place = place;
	read_gauge(&row->allocated, call, TT_OPERAND_ALLOCATED);
	read_gauge(&row->reserved, call, TT_OPERAND_RESERVED);
	return tell_ledger(hit, call, place, TT_LINE_TENSORS, &row->allocated)
		       ?: tell_ledger(hit, call, place, TT_LINE_POOL, &row->reserved);
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_allocator_row *a = left, *b = right;

	return TT_COMPARE(a->pid, b->pid) ?: tt_place_compare(a->place, b->place);
}

static void report_allocators(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_map_each(const struct tt_process, process, &analysis->processes)
		tt_map_each(struct tt_allocator_row, row, allocators_of(process)) {
			row->pid = process->pid;
			tt_report_add(report, allocators, *row);
		}
	tt_vector_sort(&report->allocators, compare_rows);
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	tt_map_each(const struct tt_allocator_row, row, allocators_of(process)) {
		struct tt_allocator_metrics added = { tt_map_key(row) >> PACK_SHIFT, row->place,
						      row->allocated, row->reserved };

		if (metrics->allocators.count == TT_METRICS_PLACES)
			break;
		if (tt_vector_push(&metrics->allocators, added))
			return -ENOMEM;
	}
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_map_clear(allocators_of(process));
}

const struct tt_reducer tt_totals_reducer = {
	.calls = { { TT_ON(TOTALS), .exit = exit_totals } },
	.report = report_allocators,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
