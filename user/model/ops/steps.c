/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/steps.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_step_row
SHARED_FIELDS(step,
	PID,
	FIELD(pack, "The pack of the runtime."),
	COUNT(count, "Steps."),
	TIME(total_ns, "Their summed durations."),
	TIME(p50_ns, "The median.", .flags = TT_HIGHEST),
	TIME(p99_ns, "The 99th percentile.", .flags = TT_HIGHEST),
	TIME(worst_ns, "The longest.", .flags = TT_HIGHEST));
#undef ROW
/* clang-format on */
