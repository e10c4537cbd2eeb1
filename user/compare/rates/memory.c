/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The lists of rates that are about resident memory, the heap and mappings. */
#include <math.h>

#include "base/clock.h"
#include "compare/rates/rates.h"

static int add_resident(tt_rate_rows *rows, const struct tt_report *report,
			const struct tt_map *running)
{
	tt_vector_each(resident, &report->resident) {
		struct tt_rate_row row = { .name = tt_resident_kind_names[resident->kind] };

		row.values[TT_MEASURE_LIVE] = (double)resident->unique_bytes;
		row.values[TT_MEASURE_CHANGE] =
			(double)resident->end_bytes - (double)resident->start_bytes;
		row.values[TT_MEASURE_SWAP] = (double)resident->swap_bytes;
		if (tt_map_find(running, resident->pid) && tt_vector_push(rows, row))
			return -ENOMEM;
	}
	tt_rates_merge(rows);
	return 0;
}

static int add_site(tt_rate_rows *rows, const char *name, struct tt_stack stack, uint64_t count,
		    uint64_t bytes, bool present)
{
	struct tt_rate_row row = { .name = name };

	if (stack.count)
		row.site = *tt_stack_call_site(stack);
	row.values[TT_MEASURE_LIVE] = present ? (double)bytes : 0;
	row.values[TT_MEASURE_BLOCKS] = present ? (double)count : 0;
	row.values[TT_MEASURE_GROWTH] = present ? (double)bytes : -(double)bytes;
	return tt_vector_push(rows, row);
}

static int add_sites(struct tt_rates *rates, const struct tt_report *report,
		     const struct tt_map *running, bool present)
{
	tt_vector_each(row, &report->heap) {
		const struct tt_frame *native = tt_heap_native_site(row->stack);
		const char *name = !native		      ? ""
				   : *native->function == '+' ? basename(native->file)
							      : native->function;

		if (row->bytes && tt_map_find(running, row->pid) &&
		    add_site(&rates->lists[TT_RATES_HEAP], name, row->stack, row->allocs,
			     row->bytes, present))
			return -ENOMEM;
	}
	/* What malloc maps is in the list above already, as its blocks. */
	tt_vector_each(row, &report->mappings)
		if (row->bytes && row->mapper != TT_MAPPER_MALLOC &&
		    tt_map_find(running, row->pid) &&
		    add_site(&rates->lists[TT_RATES_MAPPINGS],
			     row->mapper == TT_MAPPER_PYTHON ? "Python objects"
							     : tt_resident_kind_names[row->kind],
			     row->stack, row->count, row->bytes, present))
			return -ENOMEM;
	return 0;
}

int tt_rates_add_memory(struct tt_rates *rates, const struct tt_report *before,
			const struct tt_report *after)
{
	tt_cleanup(tt_map_clear) struct tt_map running = { 0 };
	double seconds = (double)(after->taken_ns - before->taken_ns) / TT_SECOND;
	/* A pause abandons the live blocks. */
	bool paused = after->budget.pauses != before->budget.pauses || !before->capturing;

	tt_vector_each(process, &after->processes)
		if (!process->exited && !tt_map_obtain(&running, process->pid, 1))
			return -ENOMEM;
	if (add_resident(&rates->lists[TT_RATES_RESIDENT], after, &running) ||
	    add_sites(rates, before, &running, false) || add_sites(rates, after, &running, true))
		return -ENOMEM;
	for (enum tt_rate_list list = TT_RATES_HEAP; list <= TT_RATES_MAPPINGS; list++) {
		tt_rates_merge(&rates->lists[list]);
		tt_vector_each(row, &rates->lists[list]) {
			row->values[TT_MEASURE_GROWTH] /= paused || !seconds ? NAN : seconds;
			if (!after->capturing)
				row->values[TT_MEASURE_LIVE] = row->values[TT_MEASURE_BLOCKS] = NAN;
		}
	}
	return 0;
}
