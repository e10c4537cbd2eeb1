/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Calls of a model's layers by class, and the time of ops by layer and by line. */
#pragma once

#include "model/schema.h"
#include "model/stack.h"

struct tt_layer_row {
	const char *name;
	uint64_t count, unwound, self_ns, total_ns;
};

struct tt_layer_op_row {
	const char *layer, *op;
	uint64_t count, self_ns;
};

struct tt_op_line_row {
	const char *op, *line;
	uint64_t count, self_ns;
	bool sampled;
	struct tt_stack stack;
};

extern const struct tt_schema_field tt_layer_fields[], tt_layer_op_fields[], tt_op_line_fields[];
