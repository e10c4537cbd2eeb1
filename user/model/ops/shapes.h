/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Ops by the types and sizes of their inputs. */
#pragma once

#include "model/schema.h"

struct tt_shape_row {
	const char *op;
	uint64_t count, self_ns;
};

extern const struct tt_schema_field tt_shape_fields[];
