/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/heap/heap.h"

#include <search.h>

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/core/threads.h"
#include "base/hash.h"

#define LARGE (64 << 10)
#define MOST_BYTES (UINT64_C(1) << 48) /* no block is as large, but in a damaged trace */
#define OBSERVED_STEP (64 << 10)       /* a reading for each call would swamp a timeline */

struct extent {
	uint64_t first, last;
};

TT_ANALYSIS_STATE(heap, size_t, live_blocks_of); /* in all processes */
TT_PROCESS_STATE(heap, struct tt_heap, heap_of);

struct tt_heap *tt_heap_of(const struct tt_process *process)
{
	return heap_of(process);
}

uint64_t tt_heap_missed_until(const struct tt_process *process)
{
	const struct tt_heap_hits *hits = tt_heap_hits_of(process);

	if (!process->exited && (hits->withdrawn || hits->losses != process->analysis->losses))
		return tt_stream_capture_end(process->analysis);
	return TT_MAX(hits->lost_at, process->coverage.heap.missed_until);
}

/* As glibc lays it out. The size classes of other allocators come to about the same. */
static uint64_t footprint_of(uint64_t bytes)
{
	return TT_MAX((bytes + 8 + 15) & ~UINT64_C(15), UINT64_C(32));
}

static void add_footprint(struct tt_heap *heap, uint64_t change)
{
	heap->footprint = (int64_t)((uint64_t)heap->footprint + change);
}

/* Extents that overlap are equal. */
static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return a->last < b->first ? -1 : a->first > b->last;
}

static struct extent *find_extent(const struct tt_heap *heap, struct extent wanted)
{
	struct extent **found = tfind(&wanted, &heap->large, compare_extents);

	return found ? *found : NULL;
}

static struct extent extent_of(const struct tt_live_block *block)
{
	uint64_t rest = TT_MIN(block->block.bytes - 1, UINT64_MAX - block->id);

	return (struct extent){ block->id, block->id + rest };
}

struct tt_live_block *tt_heap_find(const struct tt_heap *heap, uint64_t address)
{
	struct tt_live_block *block = tt_blocks_find(&heap->blocks, address);
	const struct extent *around =
		block ? NULL : find_extent(heap, (struct extent){ address, address });

	return around ? tt_blocks_find(&heap->blocks, around->first) : block;
}

struct tt_live_block tt_heap_take(struct tt_process *process, struct tt_live_block *block)
{
	struct tt_heap *heap = heap_of(process);
	struct tt_live_block taken = *block;
	struct extent *extent =
		taken.block.bytes >= LARGE ? find_extent(heap, extent_of(block)) : NULL;
	size_t *in_arena = taken.arena ? tt_map_find(&heap->arenas, taken.arena) : NULL;

	if (extent) {
		tdelete(extent, &heap->large, compare_extents);
		free(extent);
	}
	if (in_arena && !--*in_arena)
		tt_map_remove(&heap->arenas, in_arena);
	tt_blocks_remove(&heap->blocks, block);
	--*live_blocks_of(process->analysis);
	return taken;
}

static void release(struct tt_heap *heap, const struct tt_block *block)
{
	tt_usage_release(block, 1, block->bytes);
	add_footprint(heap, -footprint_of(block->bytes));
}

void tt_heap_free(struct tt_process *process, const struct tt_live_block *taken)
{
	taken->block.usage->frees++;
	release(heap_of(process), &taken->block);
}

void tt_heap_retract(struct tt_process *process, const struct tt_live_block *taken)
{
	tt_usage_retract(&taken->block);
	add_footprint(heap_of(process), -footprint_of(taken->block.bytes));
}

void tt_heap_free_older(struct tt_process *process, uint64_t bytes, bool was_tensor)
{
	struct tt_heap *heap = heap_of(process);

	if (bytes && bytes < MOST_BYTES)
		add_footprint(heap, -bytes);
	else
		heap->unsized_frees++;
	if (was_tensor)
		return;
	heap->older_frees++;
	heap->own.frees++;
	heap->own.unsized_frees++;
}

/* A live block that is in the way of @block, or NULL. */
static struct tt_live_block *find_stale(const struct tt_heap *heap,
					const struct tt_live_block *block)
{
	const struct extent *overlap =
		block->block.bytes >= LARGE ? find_extent(heap, extent_of(block)) : NULL;

	return tt_blocks_find(&heap->blocks, overlap ? overlap->first : block->id);
}

static int index_block(struct tt_heap *heap, const struct tt_live_block *block)
{
	struct extent *extent;

	if (block->arena) {
		size_t *in_arena = tt_map_obtain(&heap->arenas, block->arena, sizeof(*in_arena));

		if (!in_arena)
			return -ENOMEM;
		++*in_arena;
	}
	if (block->block.bytes < LARGE)
		return 0;
	extent = malloc(sizeof(*extent));
	if (!extent)
		return -ENOMEM;
	*extent = extent_of(block);
	if (tsearch(extent, &heap->large, compare_extents))
		return 0;
	free(extent);
	return -ENOMEM;
}

static int insert(struct tt_process *process, const struct tt_live_block *block)
{
	struct tt_live_block *added = tt_blocks_add(&heap_of(process)->blocks, block->id);

	if (!added)
		return -ENOMEM;
	added->block = block->block;
	added->tensor = block->tensor;
	added->arena = block->arena;
	++*live_blocks_of(process->analysis);
	return index_block(heap_of(process), block);
}

int tt_heap_put_back(struct tt_process *process, const struct tt_live_block *taken)
{
	if (!find_stale(heap_of(process), taken))
		return insert(process, taken);
	tt_heap_free(process, taken);
	return 0;
}

int tt_heap_allocate(struct tt_process *process, struct tt_live_block block)
{
	const struct tt_analysis *analysis = process->analysis;
	struct tt_heap *heap = heap_of(process);
	struct tt_live_block *stale;

	block.block.bytes = TT_MIN(block.block.bytes, MOST_BYTES);
	block.block.usage = &heap->own;
	while ((stale = find_stale(heap, &block))) {
		struct tt_live_block taken = tt_heap_take(process, stale);

		release(heap, &taken.block);
		tt_coverage_lower(process, TT_HEAP_FIELD, TT_INFERRED,
				  "some live blocks were allocated again, and are taken to be gone "
				  "without a free");
	}
	if (tt_usage_count(&block.block))
		return -ENOMEM;
	/* It is subtracted again if the size is read as it is freed. */
	add_footprint(heap, footprint_of(block.block.bytes));
	if (*live_blocks_of(analysis) >= analysis->limits.live_blocks) {
		process->analysis->past_limits.unfollowed_blocks++;
		tt_coverage_lower(process, TT_HEAP_FIELD, TT_PARTIAL,
				  "too many heap blocks were live at once, so some are not listed");
		return 0;
	}
	tt_usage_hold(&block.block, 1, block.block.bytes);
	return insert(process, &block);
}

uint32_t tt_heap_arena(uint64_t handle)
{
	return handle ? (uint32_t)(tt_mix(0, handle) >> 32) ?: 1 : 0;
}

/* The newest blocks lie last, and the walk ends with the last one of the arena. */
void tt_heap_free_arena(struct tt_process *process, uint32_t arena)
{
	struct tt_heap *heap = heap_of(process);
	const size_t *in_arena = tt_map_find(&heap->arenas, arena);
	size_t left = in_arena ? *in_arena : 0;

	for (size_t index = heap->blocks.count; left && index--;) {
		struct tt_live_block taken;

		if (heap->blocks.items[index].arena != arena)
			continue;
		taken = tt_heap_take(process, &heap->blocks.items[index]);
		tt_heap_free(process, &taken);
		left--;
	}
}

static void create_process(struct tt_process *process)
{
	struct tt_heap *heap = heap_of(process);

	heap->own.place = TT_HOST_PLACE;
	heap->own.clock = heap->tensors.clock = &tt_heap_hits_of(process)->last;
}

static void forget_usage(struct tt_usage *usage)
{
	tt_map_clear(&usage->holdings);
	*usage = (struct tt_usage){ .place = usage->place,
				    .allocations = usage->allocations,
				    .frees = usage->frees,
				    .allocated_bytes = usage->allocated_bytes,
				    .failures = usage->failures,
				    .observed_bytes = usage->observed_bytes,
				    .clock = usage->clock };
}

static void forget_blocks(struct tt_process *process)
{
	struct tt_heap *heap = heap_of(process);

	*live_blocks_of(process->analysis) -= heap->blocks.count;
	tt_blocks_clear(&heap->blocks);
	tdestroy(TT_TAKE(heap->large), free);
	tt_map_clear(&heap->arenas);
	forget_usage(&heap->own);
	forget_usage(&heap->tensors);
	heap->footprint = 0;
	heap->unsized_frees = 0;
}

/* Its last frees may be among those lost, and it has no later record to notice that. */
static int before_end(struct tt_process *process, enum tt_end why)
{
	struct tt_heap_hits *hits = tt_heap_hits_of(process);

	if (why == TT_END_EXIT && (hits->withdrawn || hits->losses != process->analysis->losses))
		hits->lost_at = tt_stream_capture_end(process->analysis);
	return 0;
}

static int end(struct tt_process *process, enum tt_end why)
{
	heap_of(process)->interrupted |= why == TT_END_CAPTURE;
	forget_blocks(process);
	return 0;
}

static int rollup(struct tt_process *sum, const struct tt_process *process)
{
	const struct tt_heap *part = heap_of(process);
	struct tt_heap *heap = heap_of(sum);

	heap->own.allocations += part->own.allocations;
	heap->own.frees += part->own.frees;
	heap->own.allocated_bytes += part->own.allocated_bytes;
	heap->own.failures += part->own.failures;
	heap->older_frees += part->older_frees;
	tt_heap_hits_of(sum)->lost_at =
		TT_MAX(tt_heap_hits_of(sum)->lost_at, tt_heap_missed_until(process));
	return 0;
}

static void observe(struct tt_process *process)
{
	struct tt_usage *own = &heap_of(process)->own;
	uint64_t change = TT_MAX(own->held_bytes, own->observed_bytes) -
			  TT_MIN(own->held_bytes, own->observed_bytes);

	if (change < OBSERVED_STEP || !tt_heap_is_paired(process))
		return;
	own->observed_bytes = own->held_bytes;
	tt_observe_reading(process, TT_METER_HEAP, TT_HOST_PLACE, process->analysis->observed.time,
			   own->held_bytes);
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	const struct tt_heap *heap = heap_of(process);

	metrics->allocator = process->coverage.heap.allocators[0].name;
	/* What was missed before the first call hides the free of no block that is known. */
	metrics->heap.known = tt_heap_is_paired(process) && !heap->interrupted &&
			      (!tt_heap_hits_of(process)->count ||
			       tt_heap_missed_until(process) <= tt_heap_hits_of(process)->first);
	metrics->heap.bytes = metrics->heap.known ? heap->own.held_bytes : 0;
	return 0;
}

/* An exit that was left out must not leave its call open for the exit of a later one. */
static int put_blind(const struct tt_input *input)
{
	const struct tt_blind_item *data = input->data;

	return data->fields & TT_HEAP_FREES_FIELD ? tt_threads_drop_heap(input->process) : 0;
}

const struct tt_reducer tt_heap_reducer = {
	.items[TT_ITEM_BLIND] = put_blind,
	.create_process = create_process,
	.before_end = before_end,
	.end = end,
	.rollup = rollup,
	.observe = observe,
	.snapshot = snapshot,
	.destroy_process = forget_blocks,
};
