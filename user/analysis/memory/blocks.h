/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Live blocks by identity. There may be millions, and a struct tt_map spends more on its own links
 * than a block needs in all. All zeros is empty.
 */
#pragma once

#include "analysis/memory/usage.h"

struct tt_live_block {
	uint64_t id;
	struct tt_block block;
	union {
		uint64_t epoch;	 /* in a pairing */
		uint64_t tensor; /* in a heap: the identity of the one that fills it, or 0 */
	};
	uint32_t arena; /* in a heap: of the blocks that one call may free; or 0 */
	uint32_t next;	/* in its chain: an index plus one, or 0 */
};

/* Adding or removing a block moves the others. */
struct tt_blocks {
	struct tt_live_block *items;
	uint32_t *chains;
	size_t count, capacity; /* the capacity is a power of two, and the number of chains */
};

struct tt_live_block *tt_blocks_find(const struct tt_blocks *blocks, uint64_t id);

/* @id must be new. Returns NULL when memory runs out. */
struct tt_live_block *tt_blocks_add(struct tt_blocks *blocks, uint64_t id);

void tt_blocks_remove(struct tt_blocks *blocks, struct tt_live_block *item);
void tt_blocks_clear(struct tt_blocks *blocks);
