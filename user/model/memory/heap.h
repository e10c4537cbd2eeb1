/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The blocks that malloc and its kin handed out in the window, other than tensors. */
#pragma once

#include "model/schema.h"
#include "model/stack.h"
#include "model/trend.h"

/* Of one process. */
struct tt_heap_totals_row {
	uint32_t pid;
	const char *allocator; /* the name of its pack; "" if it is not known */
	struct tt_coverage coverage;
	uint64_t allocations, frees, allocated_bytes;
	uint64_t live_allocs, live_bytes;
};

/* The live blocks of one site. */
struct tt_heap_row {
	uint32_t pid;
	uint64_t allocs, bytes;
	struct tt_stack stack;
	struct tt_gains gains; /* when they came */
};

extern const struct tt_schema_field tt_heap_totals_fields[], tt_heap_fields[];
