/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Calls of a model's layers, by class. */
#pragma once

#include "model/schema.h"

struct tt_layer_row {
	const char *name;
	uint64_t count, self_ns, total_ns;
};

extern const struct tt_schema_field tt_layer_fields[];
