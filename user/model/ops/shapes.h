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
	bool has_flop;
	uint64_t flop;
	uint64_t flop_ns; /* 0 unless all of its calls computed on the CPU */
};

static inline double tt_shape_flop_rate(const struct tt_shape_row *row)
{
	return row->flop_ns ? 1e9 * (double)row->flop / (double)row->flop_ns : 0;
}

extern const struct tt_schema_field tt_shape_fields[];
