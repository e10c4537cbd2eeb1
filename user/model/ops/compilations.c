/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/compilations.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_compilation_row
SHARED_FIELDS(compilation,
	PID,
	COUNT(count, "Compilations."),
	TIME(total_ns, "Their summed durations."));
#undef ROW
/* clang-format on */
