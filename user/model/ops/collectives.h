/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Calls in which the ranks of a group exchange data. */
#pragma once

#include "model/schema.h"

struct tt_collective_row {
	uint32_t pid;
	const char *name;
	uint64_t count, bytes, total_ns;
};

extern const struct tt_schema_field tt_collective_fields[];
