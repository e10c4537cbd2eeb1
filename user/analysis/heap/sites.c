/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/heap/sites.h"

#include "analysis/core/reducer.h"
#include "analysis/ledger/ledger.h"
#include "analysis/ledger/series.h"
#include "model/growth.h"

#define LEAST_PEAK (256 << 10) /* below it, nothing is kept of a stack's growth */
#define MOST_CURVES 1024
#define LEAST_FOR_A_ROW (1 << 20) /* of a process that has exited, and has no runtime */

struct growth {
	uint64_t resizes;
	uint64_t peak_bytes, sampled_peak_bytes;
	struct {
		uint64_t time, bytes, blocks;
	} full;			 /* the last sample at which it held the most */
	struct tt_series *peaks; /* NULL until it holds enough at a sample */
};

TT_PROCESS_STATE(heap_sites, struct tt_heap_sites, sites_of);

const struct tt_heap_sites *tt_heap_sites_of(const struct tt_process *process)
{
	return sites_of(process);
}

static uint64_t held_bytes(const struct tt_process *process, uint32_t stack)
{
	const struct tt_holding *holding = tt_usage_holding(&tt_heap_of(process)->own, stack);

	return holding ? holding->held_bytes : 0;
}

int tt_heap_note_site(struct tt_process *process, uint32_t stack, bool resized)
{
	uint64_t bytes = held_bytes(process, stack);
	struct growth *growth;

	if (bytes < LEAST_PEAK)
		return 0;
	growth = tt_map_obtain(&sites_of(process)->growths, stack, sizeof(*growth));
	if (!growth)
		return -ENOMEM;
	growth->resizes += resized;
	growth->peak_bytes = TT_MAX(growth->peak_bytes, bytes);
	return 0;
}

static int sample_peaks(struct tt_process *process, uint64_t time)
{
	struct tt_heap_sites *sites = sites_of(process);
	uint64_t before = TT_MAX(sites->sampled_at, process->analysis->capture_start);

	time = TT_MAX(time, before);
	tt_map_each(struct growth, growth, &sites->growths) {
		const struct tt_holding *holding =
			tt_usage_holding(&tt_heap_of(process)->own, tt_map_key(growth));

		if (holding &&
		    holding->held_bytes >= TT_MAX(growth->full.bytes, growth->peak_bytes / 2))
			growth->full = (typeof(growth->full)){ time, holding->held_bytes,
							       holding->held_blocks };
		if (!growth->peaks && sites->curves < MOST_CURVES &&
		    held_bytes(process, tt_map_key(growth)) >= LEAST_PEAK) {
			growth->peaks = calloc(1, sizeof(*growth->peaks));
			if (!growth->peaks)
				return -ENOMEM;
			sites->curves++;
			tt_series_add(growth->peaks, before, (int64_t)growth->sampled_peak_bytes);
		}
		growth->sampled_peak_bytes = TT_MIN(growth->peak_bytes, UINT64_C(1) << 56);
		if (growth->peaks)
			tt_series_add(growth->peaks, time, (int64_t)growth->sampled_peak_bytes);
	}
	sites->sampled_at = time;
	return 0;
}

static int put_rss(const struct tt_input *input)
{
	return sample_peaks(input->process, ((const struct tt_rss_item *)input->data)->time);
}

static int list_blocks(struct tt_process *process)
{
	struct tt_heap *heap = tt_heap_of(process);
	struct tt_interval busy = tt_ledger_busy_time(process);
	uint64_t served_until = tt_ledger_served_until(process);
	uint64_t missed_until = tt_heap_missed_until(process);

	tt_vector_each(live, &heap->blocks) {
		const struct tt_block *block = &live->block;
		uint64_t born = block->allocated.time;
		struct tt_heap_row *row;

		if (!tt_heap_owns(heap, live))
			continue;
		row = tt_map_obtain(&sites_of(process)->rows, block->allocated.origin,
				    sizeof(*row));
		if (!row)
			return -ENOMEM;
		row->first_ns = row->allocs++ ? TT_MIN(row->first_ns, born) : born;
		row->last_ns = TT_MAX(row->last_ns, born);
		row->bytes += block->bytes;
		row->unsure_bytes += born <= missed_until ? block->bytes : 0;
		tt_usage_add_to_sets(block, busy, served_until, &row->all, &row->lasting);
	}
	sites_of(process)->tensor_bytes += heap->tensors.held_bytes;
	process->held_much |= heap->own.held_bytes >= LEAST_FOR_A_ROW;
	return 0;
}

static void describe_growth(struct tt_process *process, struct tt_heap_row *row)
{
	const struct growth *growth = tt_map_find(&sites_of(process)->growths, tt_map_key(row));
	const struct tt_holding *holding =
		tt_usage_holding(&tt_heap_of(process)->own, tt_map_key(row));

	if (!holding)
		return;
	row->allocations += holding->allocations;
	row->peak_bytes = growth ? growth->peak_bytes : holding->held_bytes;
	row->resizes = growth ? growth->resizes : 0;
	if (growth && growth->peaks)
		row->climbs = tt_series_gains(growth->peaks, tt_ledger_busy_time(process));
}

static int list_torn_down(struct tt_process *process)
{
	struct tt_heap_sites *sites = sites_of(process);

	tt_map_each(const struct growth, growth, &sites->growths) {
		struct tt_heap_row *row;

		if (!growth->peaks || !growth->full.blocks ||
		    growth->full.time + TT_LONGEST_EXIT < sites->sampled_at ||
		    held_bytes(process, tt_map_key(growth)) > growth->full.bytes / 2)
			continue;
		row = tt_map_obtain(&sites->torn_down, tt_map_key(growth), sizeof(*row));
		if (!row)
			return -ENOMEM;
		describe_growth(process, row);
		row->allocs = growth->full.blocks;
		row->bytes = growth->full.bytes;
		row->first_ns = growth->peaks->points[0].time;
		row->last_ns = growth->full.time;
	}
	return 0;
}

static int list(struct tt_process *process)
{
	struct tt_heap_sites *sites = sites_of(process);

	/* Only the blocks of the last capture are judged. */
	tt_map_each(struct tt_heap_row, row, &sites->rows) {
		row->all = row->lasting = (struct tt_block_set){ 0 };
		row->climbs = (struct tt_gains){ 0 };
		row->peak_bytes = row->resizes = 0;
	}
	if (list_blocks(process) || sample_peaks(process, tt_heap_hits_of(process)->last))
		return -ENOMEM;
	tt_map_each(struct tt_heap_row, row, &sites->rows)
		describe_growth(process, row);
	return process->exited ? list_torn_down(process) : 0;
}

static void forget_growth(struct tt_heap_sites *sites)
{
	tt_map_each(struct growth, growth, &sites->growths)
		free(growth->peaks);
	tt_map_clear(&sites->growths);
	sites->curves = 0;
}

/* In a pause a block may be freed, so these rows hold no evidence of growth. */
static int add_slice(const struct tt_process *process, struct tt_map *rows)
{
	tt_map_each(const struct tt_holding, holding, &tt_heap_of(process)->own.holdings) {
		struct tt_heap_row *row;

		if (!holding->held_blocks)
			continue;
		row = tt_map_obtain(rows, tt_map_key(holding), sizeof(*row));
		if (!row)
			return -ENOMEM;
		row->allocs += holding->held_blocks;
		row->allocations += holding->allocations;
		row->bytes += holding->held_bytes;
		row->unsure_bytes = row->bytes;
	}
	return 0;
}

static int end(struct tt_process *process, enum tt_end why)
{
	struct tt_heap_sites *sites = sites_of(process);
	bool paused = tt_levels_paused(&process->analysis->levels);
	int result = 0;

	/* An exec takes the heap with it. */
	if (why == TT_END_EXEC) {
		tt_map_clear(&sites->last_slice);
		tt_map_clear(&sites->sliced);
	} else if (why == TT_END_EXIT || !process->exited) {
		result = paused ? add_slice(process, &sites->last_slice) : list(process);
		if (!result && (paused || tt_map_count(&sites->sliced)))
			result = add_slice(process, &sites->sliced);
	}
	forget_growth(sites);
	return result;
}

static void begin_capture(struct tt_analysis *analysis)
{
	tt_map_each(struct tt_process, process, &analysis->processes)
		if (!process->exited)
			tt_map_clear(&sites_of(process)->last_slice);
}

static int rollup(struct tt_process *sum, const struct tt_process *process)
{
	sites_of(sum)->tensor_bytes += sites_of(process)->tensor_bytes;
	tt_map_each(const struct tt_heap_row, part, &sites_of(process)->rows) {
		struct tt_heap_row *row =
			tt_map_obtain(&sites_of(sum)->rows, tt_map_key(part), sizeof(*row));

		if (!row)
			return -ENOMEM;
		tt_heap_row_add(row, part);
	}
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	forget_growth(sites_of(process));
	tt_map_clear(&sites_of(process)->rows);
	tt_map_clear(&sites_of(process)->torn_down);
	tt_map_clear(&sites_of(process)->last_slice);
	tt_map_clear(&sites_of(process)->sliced);
}

const struct tt_reducer tt_heap_sites_reducer = {
	.items[TT_ITEM_RSS] = put_rss,
	.begin_capture = begin_capture,
	.end = end,
	.rollup = rollup,
	.destroy_process = destroy_process,
};
