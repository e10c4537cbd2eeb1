/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A tensor's identity is mostly its address, which lies in its block. Where it is a handle, the
 * block is the one of that size which the thread has just allocated.
 */
#include "analysis/heap/tensors.h"

#include "analysis/core/reducer.h"
#include "analysis/memory/memory.h"

#define RECENT_BLOCKS 8
#define RECENT_FREE_BITS 6
#define SLACK 4096			    /* for alignment and headers, besides an eighth */
#define SLOWEST_FREE (100 * TT_MILLISECOND) /* from a runtime's free to that of the heap */

struct tensor {
	uint64_t id, bytes;
	bool paired; /* its free would be noticed */
};

/* Of the thread that has the heap's calls. */
struct recent {
	uint64_t blocks[RECENT_BLOCKS], count;
	struct tensor early; /* the last, which a malloc that has yet to return may hold */
	uint64_t early_at;
};

struct recent_frees {
	struct recent_free {
		uint64_t id, time;
	} slots[1 << RECENT_FREE_BITS];
};

TT_THREAD_STATE(heap_tensors, struct recent, recent_of);
TT_PROCESS_STATE(heap_tensors, struct recent_frees, frees_of);

static bool is_just_large_enough(const struct tt_live_block *block, uint64_t bytes)
{
	return block->block.bytes >= bytes && block->block.bytes - bytes <= bytes / 8 + SLACK;
}

static bool contains(const struct tt_live_block *block, const struct tensor *tensor)
{
	return block && tt_heap_block_has(block, tensor->id) &&
	       tensor->bytes <= block->block.bytes - (tensor->id - block->id);
}

static int claim(struct tt_heap *heap, struct tt_live_block *block, const struct tensor *tensor)
{
	if (!tt_heap_owns(heap, block)) {
		block->tensor = block->tensor == tensor->id ? tensor->id : 0;
		return 0;
	}
	block->tensor =
		tensor->paired && is_just_large_enough(block, tensor->bytes) ? tensor->id : 0;
	return tt_usage_move(&block->block, &heap->tensors);
}

int tt_heap_note_block(const struct tt_hit *hit, const struct tt_call *call, uint64_t id)
{
	struct tt_heap *heap = tt_heap_of(hit->process);
	struct recent *recent = recent_of(hit->thread);
	struct tt_live_block *block;

	recent->blocks[recent->count++ % RECENT_BLOCKS] = id;
	if (recent->early_at <= call->start)
		return 0;
	block = tt_blocks_find(&heap->blocks, id);
	return contains(block, &recent->early) ? claim(heap, block, &recent->early) : 0;
}

static struct tt_live_block *find_block(struct tt_heap *heap, const struct recent *recent,
					const struct tt_call *call, const struct tensor *tensor)
{
	struct tt_live_block *handle = tt_heap_find(heap, tensor->id), *by_size = NULL;

	if (contains(handle, tensor))
		return handle;
	for (uint64_t age = 1; recent && age <= TT_MIN(recent->count, RECENT_BLOCKS); age++) {
		struct tt_live_block *block = tt_blocks_find(
			&heap->blocks, recent->blocks[(recent->count - age) % RECENT_BLOCKS]);

		if (contains(block, tensor))
			return block;
		if (by_size || !block || !is_just_large_enough(block, tensor->bytes) ||
		    block->block.bytes / 2 > tensor->bytes + 64)
			continue;
		/* A pool that serves a request from an older segment allocates small nodes too. */
		if (handle ? tt_heap_owns(heap, block) || block->tensor == tensor->id
			   : block->block.allocated.time > call->start && tensor->bytes >= SLACK)
			by_size = block;
	}
	return by_size;
}

static bool is_of_host(const struct tt_call *call)
{
	const struct tt_probe_spec *spec = &call->known->spec;

	/* The segments of a helper are what the heap itself is made of. */
	return !(spec->flags & TT_PROBE_HELPER) && spec->memory != TT_MEMORY_DEVICE;
}

static int exit_alloc(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_heap *heap = tt_heap_of(hit->process);
	const struct tt_thread *thread;
	struct tt_live_block *block;
	struct tensor tensor;

	if (!tt_heap_hits_of(hit->process)->count || !is_of_host(call) || !tt_call_succeeded(call))
		return 0;
	tensor = (struct tensor){ tt_call_value(call, TT_OPERAND_ID),
				  tt_call_value(call, TT_OPERAND_SIZE),
				  !(call->known->spec.flags & TT_PROBE_RANGE) &&
					  tt_memory_has_room(hit->analysis) };
	thread = tt_map_find(&tt_heap_hits_of(hit->process)->threads, tt_map_key(hit->thread));
	block = find_block(heap, thread ? recent_of(thread) : NULL, call, &tensor);
	if (thread) {
		recent_of(thread)->early = tensor;
		recent_of(thread)->early_at = call->end;
	}
	if (!block)
		return 0;
	/* The stack of an older block is that of the pool's growth, and not of this request. */
	if (!call->stack && is_just_large_enough(block, tensor.bytes) &&
	    (tt_heap_owns(heap, block) || block->block.allocated.time > call->start))
		call->stack = block->block.allocated.origin;
	return claim(heap, block, &tensor);
}

static struct recent_free *slot_of(const struct tt_process *process, uint64_t id)
{
	return &frees_of(process)->slots[id * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_FREE_BITS)];
}

static int enter_free(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t id;

	if (hit->analysis->definitions.with_heap && is_of_host(call) &&
	    tt_call_evaluate(call, TT_OPERAND_ID, &id))
		*slot_of(hit->process, id) = (struct recent_free){ id, call->start };
	return 0;
}

uint64_t tt_heap_tensor_freed_at(const struct tt_process *process, uint64_t id)
{
	const struct recent_free *slot = slot_of(process, id);

	return slot->id == id ? slot->time : 0;
}

static bool is_gone(const struct tt_process *process, uint64_t tensor)
{
	uint64_t freed_at = tt_heap_tensor_freed_at(process, tensor);

	tt_map_each(const struct tt_space, space, tt_memory_spaces(process))
		if (tt_pairing_live_block(&space->pairing, tensor))
			return false;
	return !freed_at || freed_at + SLOWEST_FREE < tt_stream_capture_end(process->analysis);
}

/* A block that has outlived its tensor is in no other table, so it is the heap's after all. */
static int end(struct tt_process *process, enum tt_end why)
{
	struct tt_heap *heap = tt_heap_of(process);

	(void)why;
	tt_vector_each(block, &heap->blocks)
		if (block->tensor && is_gone(process, block->tensor) &&
		    tt_usage_move(&block->block, &heap->own))
			return -ENOMEM;
	return 0;
}

const struct tt_reducer tt_heap_tensors_reducer = {
	.calls = {
		{ TT_ON(ALLOC), .exit = exit_alloc },
		{ TT_ON(FREE), .enter = enter_free },
	},
	.end = end,
};
