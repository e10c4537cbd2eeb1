/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/collectives.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_collective_row
SHARED_FIELDS(collective,
	PID,
	FIELD(name, "The collective, such as `all_reduce`."),
	COUNT(count, "Calls."),
	BYTES(bytes, "What this rank gave to them."),
	TIME(total_ns, "Their summed durations."));
#undef ROW
/* clang-format on */
