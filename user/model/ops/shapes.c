/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/shapes.h"

#include "model/schema_macros.h"

static bool flop_rate(struct tt_value *value)
{
	const struct tt_shape_row *row = value->row;

	value->number = (uint64_t)TT_MIN(tt_shape_flop_rate(row), 0x1p63);
	return row->flop_ns;
}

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
	TIME(self_ns, "Their self time."),
	COUNT(flop, "Their floating-point operations, for a product, a convolution or attention "
	      "with no other inside it. A multiply-add counts as two.", IF(has_flop),
	      .flags = TT_OR_ZERO),
	TIME(flop_ns, "Their whole durations, if they have `flop` and computed on the CPU.",
	     IF(flop_ns), .flags = TT_OR_ZERO),
	{ "flop_per_s", "`flop` for each second of `flop_ns`.", COMPUTED(UNSIGNED, flop_rate),
	  UNIT(COUNT), .flags = TT_LOWEST });
#undef ROW
/* clang-format on */
