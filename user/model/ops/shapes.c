/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/shapes.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_input_row
FIELDS(input,
	FIELD(dtype, "The type of an element, such as `float32`; `unknown` for one or more "
	      "tensors that could not be read."),
	{ "sizes", "Outermost first, and empty for a scalar.", AT(sizes), IF(known),
	  .type = TT_TYPE_INTEGERS, .flags = TT_OR_NULL });
#undef ROW

#define ROW struct tt_shape_row
SHARED_FIELDS(shape,
	FIELD(op, "The op; `(other)` for the rows past the limit."),
	FIELD(name, "The op with its inputs, as in `aten::mm(float32 8x64, float32 64x32)`."),
	LIST(inputs, input, "The tensors that it was given, in order."),
	COUNT(count, "Calls."),
	TIME(self_ns, "Their self time."));
#undef ROW
/* clang-format on */
