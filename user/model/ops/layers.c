/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/layers.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_layer_row
SHARED_FIELDS(layer,
	FIELD(name, "The class."),
	COUNT(count, "Calls that began and ended in the window."),
	TIME(self_ns, "Their summed durations, without the layers that they called."),
	TIME(total_ns, "The same, with those layers. A call inside another of its class adds "
	     "nothing."),
	COUNT(unwound, "The calls that ended in an exception."));
#undef ROW

#define ROW struct tt_layer_op_row
SHARED_FIELDS(layer_op,
	FIELD(layer, "The class."),
	FIELD(op, "The op."),
	COUNT(count, "Calls of the op."),
	TIME(self_ns, "Their self time, as in `ops`."));
#undef ROW

#define ROW struct tt_op_line_row
SHARED_FIELDS(op_line,
	FIELD(op, "The op."),
	FIELD(line, "The innermost Python line, as in `linear.py:134`."),
	FIELD(sampled, "Whether the row comes from samples, as it does without `--stacks`."),
	COUNT(count, "Calls of the op, or samples that found it."),
	TIME(self_ns, "Their self time."),
	STACK);
#undef ROW
/* clang-format on */
