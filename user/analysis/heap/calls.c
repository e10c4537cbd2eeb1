/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Follows the calls of malloc and its kin. A block is there from the exit of its allocation to the
 * entry of its free, since only outside of that can another thread have its address.
 *
 * Calls nest and jump into each other. Each layer counts, and an outer one takes back what an inner
 * one has counted. So an outer call whose exit is never seen hides none of those that follow.
 */
#include "analysis/core/coverage.h"
#include "analysis/core/heap_coverage.h"
#include "analysis/core/reducer.h"
#include "analysis/heap/heap.h"
#include "analysis/heap/sites.h"
#include "analysis/heap/tensors.h"
#include "base/hash.h"

#define FREED_BITS 13

struct caller {
	uint64_t allocated; /* its last block */
	uint64_t failed_at;
};

struct resize {
	enum {
		OLD_NONE,
		OLD_TAKEN,
		OLD_UNSEEN,
	} old;
	struct tt_live_block taken; /* set before it is read */
};

/*
 * Addresses that were freed lately, by their hash. An inner layer may free one again, and so does
 * glibc as a thread ends, with all that is in its cache. Neither is the free of an older block.
 */
TT_PROCESS_STATE(heap_calls, uint64_t *, freed_of);
TT_THREAD_STATE(heap_calls, struct caller, caller_of);
TT_CALL_STATE(struct resize, resize_of);

/* NULL when memory runs out. */
static uint64_t *freed_slot(struct tt_process *process, uint64_t id)
{
	uint64_t **slots = freed_of(process);

	*slots = *slots ?: calloc(TT_BIT(FREED_BITS), sizeof(**slots));
	return *slots ? &(*slots)[tt_mix(0, id) >> (64 - FREED_BITS)] : NULL;
}

static int enter_free(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_process *process = hit->process;
	uint64_t id = tt_call_value(call, TT_OPERAND_ID), *freed;
	struct tt_live_block *block;

	if (!id) {
		if (tt_probe_spec_has(&call->known->spec, TT_OPERAND_ARENA))
			tt_heap_free_arena(process,
					   tt_heap_arena(tt_call_value(call, TT_OPERAND_ARENA)));
		return 0;
	}
	freed = freed_slot(process, id);
	if (!freed)
		return -ENOMEM;
	block = tt_blocks_find(&tt_heap_of(process)->blocks, id);
	if (block) {
		struct tt_live_block taken = tt_heap_take(process, block);

		tt_heap_free(process, &taken);
	} else if (id != *freed) {
		tt_heap_free_older(process, tt_call_value(call, TT_OPERAND_SIZE),
				   tt_heap_tensor_freed_at(process, id));
	}
	*freed = id;
	return 0;
}

static int enter_alloc(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t old = tt_call_value(call, TT_OPERAND_OLD), *freed;
	struct resize *resize = resize_of(call);
	struct tt_live_block *block;

	if (!old)
		return 0;
	freed = freed_slot(hit->process, old);
	if (!freed)
		return -ENOMEM;
	block = tt_blocks_find(&tt_heap_of(hit->process)->blocks, old);
	if (block) {
		resize->old = OLD_TAKEN;
		resize->taken = tt_heap_take(hit->process, block);
	} else if (old != *freed) {
		resize->old = OLD_UNSEEN;
	}
	*freed = old;
	return 0;
}

static int keep_old(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct resize *resize = resize_of(call);

	/* The entry has made the table. */
	if (resize->old != OLD_NONE)
		*freed_slot(hit->process, tt_call_value(call, TT_OPERAND_OLD)) = 0;
	return resize->old == OLD_TAKEN ? tt_heap_put_back(hit->process, &resize->taken) : 0;
}

static void free_old(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct resize *resize = resize_of(call);

	if (resize->old == OLD_TAKEN)
		tt_heap_free(hit->process, &resize->taken);
	else if (resize->old == OLD_UNSEEN)
		tt_heap_free_older(hit->process, tt_call_value(call, TT_OPERAND_OLD_SIZE), false);
}

static int fail(const struct tt_hit *hit, const struct tt_call *call)
{
	struct caller *caller = caller_of(hit->thread);

	tt_heap_of(hit->process)->own.failures += caller->failed_at <= call->start;
	caller->failed_at = call->end;
	return keep_old(hit, call);
}

/* The block at or around @id that another layer of @call has counted, or NULL. */
static struct tt_live_block *find_layer(const struct tt_hit *hit, const struct tt_call *call,
					uint64_t id)
{
	struct tt_live_block *last = tt_blocks_find(&tt_heap_of(hit->process)->blocks,
						    caller_of(hit->thread)->allocated);

	if (!last || last->block.allocated.time <= call->start ||
	    last->block.allocated.tid != tt_map_key(hit->thread))
		return NULL;
	return last->id == id || tt_heap_block_has(last, id) ? last : NULL;
}

static int allocate(const struct tt_hit *hit, const struct tt_call *call, uint64_t id,
		    uint64_t bytes)
{
	struct tt_live_block *layer = find_layer(hit, call, id);
	struct tt_live_block block = {
		.id = id,
		.block = { bytes, { call->end, tt_map_key(hit->thread), call->stack } },
		.arena = tt_heap_arena(tt_call_value(call, TT_OPERAND_ARENA)),
	};

	if (layer) {
		struct tt_live_block taken = tt_heap_take(hit->process, layer);

		block.block.allocated.origin = call->stack ?: taken.block.allocated.origin;
		block.arena = block.arena ?: taken.arena;
		tt_heap_retract(hit->process, &taken);
	}
	caller_of(hit->thread)->allocated = id;
	tt_heap_coverage_note_use(hit->process, call->known, bytes);
	return tt_heap_allocate(hit->process, block)
		       ?: tt_heap_note_block(hit, call, id)
		       ?: tt_heap_note_site(hit->process, block.block.allocated.origin,
					    resize_of(call)->old != OLD_NONE);
}

static int exit_alloc(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t id, bytes = 0;
	bool sized;

	if (!hit->analysis->capturing)
		return keep_old(hit, call);
	/* A realloc whose exit was missed has most likely worked, and must leave no false leak. */
	if (call->ending != TT_RETURNED) {
		free_old(hit, call);
		return 0;
	}
	if (tt_call_denies(call, TT_OPERAND_OK))
		return fail(hit, call);
	sized = tt_call_evaluate(call, TT_OPERAND_SIZE, &bytes);
	if (!tt_call_evaluate(call, TT_OPERAND_ID, &id)) {
		/* A call that leaves by a jump has no result, and a gap in coverage says so. */
		id = 0;
	} else if (!id && (bytes || !sized)) {
		return fail(hit, call);
	}
	free_old(hit, call);
	/* The call inside knew better. */
	if (id && !sized && find_layer(hit, call, id))
		return 0;
	if (id && !sized)
		tt_coverage_lower(hit->process, TT_HEAP_FIELD, TT_PARTIAL,
				  "the sizes of some blocks could not be read");
	return id ? allocate(hit, call, id, bytes) : 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_free(freed_of(process));
}

static int end(struct tt_process *process, enum tt_end why)
{
	(void)why;
	destroy_process(process);
	return 0;
}

const struct tt_reducer tt_heap_calls_reducer = {
	.calls = {
		{ TT_ON(HEAP_ALLOC), .enter = enter_alloc, .exit = exit_alloc },
		{ TT_ON(HEAP_FREE), .enter = enter_free },
	},
	.end = end,
	.destroy_process = destroy_process,
};
