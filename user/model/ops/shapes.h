/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Ops by the types and sizes of their inputs. */
#pragma once

#include "base/vector.h"
#include "model/schema.h"

#define TT_UNKNOWN_TYPE "unknown"

struct tt_input_row {
	const char *dtype;
	bool known;
	TT_VECTOR(int64_t) sizes;
};

struct tt_shape_row {
	const char *op;
	const char *name; /* the op with its inputs, as text */
	TT_VECTOR(struct tt_input_row) inputs;
	uint64_t count, self_ns;
};

extern const struct tt_schema_field tt_shape_fields[];
