/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The ranges that a program names itself. */
#pragma once

#include "model/schema.h"

struct tt_label_row {
	const char *name;
	uint64_t count, total_ns;
};

extern const struct tt_schema_field tt_label_fields[];
