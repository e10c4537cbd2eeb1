/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/memory/heap.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_heap_totals_row
SHARED_FIELDS(heap_totals,
	PID,
	FIELD(allocator, "The pack of its allocator, or `\"\"` if that is not known."),
	COUNT(allocations, "Blocks that were allocated."),
	COUNT(frees, "Blocks that were freed, older ones too."),
	BYTES(allocated_bytes, "The summed sizes of the first."),
	COUNT(live_allocs, "Those of them that were live at the end."),
	BYTES(live_bytes, "Their summed sizes."));
#undef ROW

#define ROW struct tt_heap_row
SHARED_FIELDS(heap,
	PID,
	COUNT(allocs, "Blocks."),
	BYTES(bytes, "Their summed sizes, as they were asked for."),
	STACK);
#undef ROW
/* clang-format on */
