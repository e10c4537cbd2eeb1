/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/labels.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_label_row
SHARED_FIELDS(label,
	FIELD(name, "The name that the program gave."),
	COUNT(count, "Ranges."),
	TIME(total_ns, "Their summed durations."));
#undef ROW
/* clang-format on */
