/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the figures of one tier in one place: a kind of memory, on a device. */
#pragma once

#include "analysis/core/call.h"

#define TT_SIZE_CLASSES 16

/* The part of a usage that has one origin. Kept up to date, so that a snapshot visits no block. */
struct tt_holding {
	uint64_t allocations, allocated_bytes;
	uint64_t held_blocks, held_bytes;
	uint32_t longest_life_ms[TT_SIZE_CLASSES]; /* of its blocks that were freed */
	bool grew_heap;
};

struct tt_usage {
	enum tt_tier tier;
	struct tt_place place;
	uint64_t allocations, frees, allocated_bytes;
	uint64_t held_blocks, held_bytes; /* of this capture */
	uint64_t heap_bytes;		  /* of this capture too, and in no block */
	uint64_t observed_bytes;	  /* what an observer was last told of those */
	uint64_t peak_bytes;
	uint64_t recent_peak_bytes, unsized_frees; /* in this capture */
	uint64_t unsampled_peak_bytes;		   /* since the history last looked */
	uint64_t recent_longest_life_ms; /* of the blocks freed since the ledger last looked */
	bool grew_heap;
	bool from_helper; /* some blocks are the system's, and no runtime's */
	uint64_t failures, largest_failure;
	uint32_t failure_origin; /* of the largest */
	struct tt_map live;	 /* struct tt_live_row by origin, without its strings */
	struct tt_map holdings;	 /* by origin, until the process ends */
	struct tt_holding *recent_holding;
	const uint64_t *clock; /* the last hit of its process, once it has counted a block */
};

/* When and where a block was allocated or freed. All zeros: it was not seen. */
struct tt_act {
	uint64_t time;
	uint32_t tid;
	uint32_t origin; /* see stacks.h */
};

enum tt_block_kind {
	TT_BLOCK_COUNTED,
	TT_BLOCK_EMPTY, /* of zero bytes */
	TT_BLOCK_INNER, /* made on behalf of another allocator, whose call is the one that counts */
};

struct tt_block {
	uint64_t bytes;
	struct tt_act allocated;
	enum tt_block_kind kind;
	struct tt_usage *usage; /* of a counted one: holds its bytes while it lives */
};

/* What a free turned out to be. */
enum tt_freed {
	TT_FREED_NOTHING, /* that counts */
	TT_FREED_BLOCK,
	TT_FREED_UNKNOWN,  /* a block whose allocation was not seen */
	TT_FREED_UNPROVEN, /* what was freed before, but may have been allocated since */
	TT_FREED_TWICE,
};

/* Called for each counted block that is live. A result other than 0 ends the walk. */
typedef int (*tt_block_visitor)(void *context, const struct tt_block *block);

/* The call's "memory" and "device". Without the latter, the device of its thread's context. */
struct tt_place tt_place_of(const struct tt_hit *hit, const struct tt_call *call);

/* The same without the context, for a call that works on any device's memory from anywhere. */
struct tt_place tt_place_named_by(const struct tt_call *call);

/* Counts the allocation of @block, in its usage. It may never be held, if it has no identity. */
int tt_usage_count(const struct tt_block *block);

/* A range can be cut, so @blocks and @bytes need not be one and all. */
void tt_usage_hold(const struct tt_block *block, uint64_t blocks, uint64_t bytes);

/* A peak is taken as it ends, so that a block which is soon moved leaves none behind. */
void tt_usage_release(const struct tt_block *block, uint64_t blocks, uint64_t bytes);

/* The same for a block that was not freed, and is only followed no further. */
void tt_usage_forget(const struct tt_block *block);

/* Undoes the count and the hold of a block. */
void tt_usage_retract(const struct tt_block *block);

/* NULL if nothing was allocated there. */
struct tt_holding *tt_usage_holding(struct tt_usage *usage, uint32_t origin);

/*
 * Adds a live block to the sets of its site: to @lasting if it has outlived, by a quarter, each
 * freed block of the same origin and of about the same size. The periods divide @busy.
 */
void tt_usage_add_to_sets(const struct tt_block *block, struct tt_interval busy,
			  uint64_t served_until, struct tt_block_set *all,
			  struct tt_block_set *lasting);

/*
 * A heap is what calls with a size and no identity, such as sbrk, move. It shrinks at the end where
 * it grew, so a free takes this capture's bytes first, and like that of any older block, no others.
 */
void tt_usage_grow_heap(const struct tt_block *block);
void tt_usage_shrink_heap(struct tt_usage *usage, uint64_t bytes);

static inline uint64_t tt_usage_with_heap(const struct tt_usage *usage)
{
	return usage->held_bytes + usage->heap_bytes;
}

/* A live block turns out to be somewhere else. */
int tt_usage_move(struct tt_block *block, struct tt_usage *to);
