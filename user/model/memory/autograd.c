/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/memory/autograd.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_autograd_row
SHARED_FIELDS(autograd,
	{ "pid", "The process.", OF(saved.pid) },
	GROUP(saved.place, tt_place_fields),
	{ "allocs", "Blocks that a live graph has saved.", OF(saved.allocs), UNIT(COUNT) },
	{ "bytes", "Their summed sizes.", OF(saved.bytes), UNIT(BYTES) },
	BYTES(result_bytes, "Other live blocks that are the results of a live graph's nodes, and "
	      "so may be what keeps it."),
	GROUP(saved.stack, tt_stack_fields));
#undef ROW
/* clang-format on */
