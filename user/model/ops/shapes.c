/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/shapes.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_shape_row
SHARED_FIELDS(shape,
	FIELD(op, "The op."),
	COUNT(count, "Calls."),
	TIME(self_ns, "Their self time."));
#undef ROW
/* clang-format on */
