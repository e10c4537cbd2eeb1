/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The blocks that malloc and its kin handed out in the window, other than tensors. */
#pragma once

#include "model/schema.h"
#include "model/stack.h"
#include "model/trend.h"

/* The live blocks of one site. While a capture is open, only the first five members are filled. */
struct tt_heap_row {
	uint32_t pid;
	uint64_t allocs, bytes;
	uint64_t allocations; /* freed ones too */
	struct tt_stack stack;
	uint64_t first_ns, last_ns; /* when its oldest and its newest block were allocated */
	uint64_t unsure_bytes;	    /* of blocks that may have been freed unseen */

	/* The rest is of the last capture. */
	struct tt_block_set all;
	struct tt_block_set lasting; /* those that have outlived all like them that were freed */

	/*
	 * A buffer that grows by realloc or by doubling is always one young block. It shows in that
	 * the live bytes of its site keep passing their peak. Kept for sites above 256 KiB.
	 */
	struct tt_gains climbs;
	uint64_t peak_bytes;
	uint64_t resizes; /* by realloc, also of an older block */
};

#define TT_MOST_TORN_DOWN 8

/* Of one process. */
struct tt_heap_totals_row {
	uint32_t pid;
	const char *allocator; /* the name of its pack; "" if it is not known */
	const char *remedy;    /* for memory that it keeps; may be "" */
	struct tt_coverage coverage;
	bool known; /* the figures are: the coverage is not unavailable */
	uint64_t allocations, frees, allocated_bytes, failures;
	uint64_t older_frees;
	uint64_t live_allocs, live_bytes;
	uint64_t tensor_bytes; /* live, and left out */

	/*
	 * A program may free all as it exits, the containers that leaked too. These are the largest
	 * such sites as they stood before that, most bytes first, with only their climbs.
	 */
	struct tt_heap_row torn_down[TT_MOST_TORN_DOWN];
	size_t torn_down_count;

	/* Under a budget: the sites that had most live as each slice ended, summed over the slices.
	 */
	struct tt_heap_row sliced[2];
};

void tt_heap_row_add(struct tt_heap_row *sum, const struct tt_heap_row *part);

/*
 * The native code that allocated, inside the call site of @stack: the user's if there is any. NULL
 * if that is the call site itself, or if there is none.
 */
const struct tt_frame *tt_heap_native_site(struct tt_stack stack);

/* Marks the innermost frames that only pass a request on, such as operator new and std::vector. */
void tt_heap_mark_wrappers(struct tt_frame *frames, size_t count);

extern const struct tt_schema_field tt_heap_totals_fields[], tt_heap_fields[];
