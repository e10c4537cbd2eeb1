/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Holds the blocks from malloc and its kin that are live in a process, for the reducers of this
 * folder and the ledger. An address is unique in a process, so all its allocators share one table.
 */
#pragma once

#include "analysis/core/heap_coverage.h"
#include "analysis/core/heap_hits.h"
#include "analysis/memory/blocks.h"

/* The origin of a block is its stack alone, so that the heap uses up none of the tensors'. */
struct tt_heap {
	struct tt_blocks blocks;
	void *large;	      /* a tree of the extents of the large ones */
	struct tt_map arenas; /* how many blocks each has */
	struct tt_usage own;
	struct tt_usage tensors; /* the blocks that hold any, or a pool's segment */
	uint64_t older_frees;

	/* Of this capture: see TT_LINE_MALLOC. */
	int64_t footprint;
	uint64_t unsized_frees;

	bool interrupted; /* a capture has ended, and its blocks are followed no further */
};

struct tt_heap *tt_heap_of(const struct tt_process *process);

/* Whether its allocator is known, so that its figures mean anything. */
static inline bool tt_heap_is_paired(const struct tt_process *process)
{
	return tt_heap_coverage_of(process).status != TT_UNAVAILABLE;
}

/* Until when a free may have gone unseen; 0 if none has. */
uint64_t tt_heap_missed_until(const struct tt_process *process);

/* Counts a new block. Any other at its address has been freed unseen. */
int tt_heap_allocate(struct tt_process *process, struct tt_live_block block);

/* Takes a block out of the table, and so frees its address. Its bytes are still held. */
struct tt_live_block tt_heap_take(struct tt_process *process, struct tt_live_block *block);

/* What was taken is either put back, freed, or found to be just a layer of another call. */
int tt_heap_put_back(struct tt_process *process, const struct tt_live_block *taken);
void tt_heap_free(struct tt_process *process, const struct tt_live_block *taken);
void tt_heap_retract(struct tt_process *process, const struct tt_live_block *taken);

/* @bytes is what it took up, or 0 if that is not known. */
void tt_heap_free_older(struct tt_process *process, uint64_t bytes, bool was_tensor);

/* The value for the @arena of a block. */
uint32_t tt_heap_arena(uint64_t handle);
void tt_heap_free_arena(struct tt_process *process, uint32_t arena);

/* Whether @block is the heap's own, and no tensor's. */
static inline bool tt_heap_owns(const struct tt_heap *heap, const struct tt_live_block *block)
{
	return block->block.usage == &heap->own;
}

/* The block that begins at @address, or a large one around it; else NULL. */
struct tt_live_block *tt_heap_find(const struct tt_heap *heap, uint64_t address);

static inline bool tt_heap_block_has(const struct tt_live_block *block, uint64_t address)
{
	return address - block->id < block->block.bytes;
}
