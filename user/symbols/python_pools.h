/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells from outside what lies in the pools in which CPython keeps its small objects. */
#pragma once

#include "base/map.h"
#include "target/memory/peek.h"
#include "target/memory/signatures.h"

/* An arena is cut into pools, at the multiples of their size. So it is in CPython 3.10 to 3.15. */
#define TT_ARENA_BYTES (UINT64_C(1) << 20)
#define TT_POOL_BYTES (UINT64_C(1) << 14)

struct tt_type_count {
	char name[64]; /* "" for an address that is no type */
	uint64_t count, bytes;
};

struct tt_pool_counts {
	struct tt_peek peek;
	struct tt_map types; /* struct tt_type_count by address; at 0, the blocks of no type */
};

/* Counts the blocks that are in use at @address. Returns whether that is a pool, or -ENOMEM. */
int tt_pool_counts_add(struct tt_pool_counts *counts, uint64_t address);
