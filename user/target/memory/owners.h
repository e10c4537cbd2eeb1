/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Divides unnamed anonymous memory among its owners: malloc, threads, libraries, Python. The kernel
 * merges neighbouring mappings and splits others, so their edges say little, and the content is
 * asked.
 */
#pragma once

#include "base/range.h"
#include "target/memory/memory_map.h"

/* By address: where the last search found no owner. The next does not read all of that again. */
typedef TT_VECTOR(struct tt_range) tt_ownerless;

/* Splits and renames the unclaimed areas of @map. @page_budget bounds the pages that it tries. */
int tt_owners_find(struct tt_pages *pages, uint64_t page_budget, tt_ownerless *ownerless,
		   struct tt_memory_map *map);
