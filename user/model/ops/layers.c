/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/layers.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_layer_row
SHARED_FIELDS(layer,
	FIELD(name, "The class."),
	COUNT(count, "Calls."),
	TIME(self_ns, "Their summed durations, without the layers that they called."),
	TIME(total_ns, "The same, with those layers."));
#undef ROW
/* clang-format on */
