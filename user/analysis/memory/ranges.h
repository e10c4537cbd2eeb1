/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Pairs mappings with unmappings, which may split a block or cover several. All zeros is empty. */
#pragma once

#include "analysis/memory/usage.h"
#include "base/vector.h"

struct tt_ranges {
	void *tree;
	size_t count;
	TT_VECTOR(struct tt_unmapping) unmappings; /* that have begun and not ended */
	TT_VECTOR(uint64_t) parents; /* of views that are gone, for the caller to release */
	uint64_t last_ticket;
	uint64_t replaced; /* counted blocks that a new mapping overlaid, wholly or in part */
	bool uneven;	   /* some free took part of a block, or several */
	bool bytewise;	   /* else lengths are rounded up to whole pages, as the kernel does */
};

/* What a mapping of @length bytes takes up. */
uint64_t tt_ranges_round(const struct tt_ranges *ranges, uint64_t length);

/* The block begins at @start. No length is 0. */
int tt_ranges_allocate(struct tt_ranges *ranges, uint64_t start, const struct tt_block *block);

/* The same for a view, which counts as nothing, but holds a reference to the identity @parent. */
int tt_ranges_add_view(struct tt_ranges *ranges, uint64_t start, uint64_t length, uint64_t parent);

/*
 * Between these two, other threads may map the same pages. @usage is that of a freed block. A free
 * of views is TT_FREED_UNKNOWN unless they fill its range.
 */
int tt_ranges_begin_free(struct tt_ranges *ranges, uint64_t start, uint64_t length,
			 uint64_t *ticket);
int tt_ranges_end_free(struct tt_ranges *ranges, uint64_t ticket, bool succeeded,
		       enum tt_freed *freed, struct tt_usage **usage);

int tt_ranges_each_live(const struct tt_ranges *ranges, tt_block_visitor visit, void *context);

/* Forgets what lies there. That is no free. */
int tt_ranges_remove(struct tt_ranges *ranges, uint64_t start, uint64_t length);

/* The lowest block between *@start and *@end, which become the part that it covers; or NULL. */
const struct tt_block *tt_ranges_first(const struct tt_ranges *ranges, uint64_t *start,
				       uint64_t *end);

/* Where the block that holds @address begins. There must be one. */
uint64_t tt_ranges_start_of(const struct tt_ranges *ranges, uint64_t address);

/* Visits the blocks of all kinds, by address. */
typedef int tt_range_visitor(void *context, uint64_t start, uint64_t end,
			     const struct tt_block *block);
int tt_ranges_each(const struct tt_ranges *ranges, tt_range_visitor *visit, void *context);

void tt_ranges_clear(struct tt_ranges *ranges);
