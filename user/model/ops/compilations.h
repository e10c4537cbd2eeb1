/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The time that a runtime spent compiling. */
#pragma once

#include "model/schema.h"

struct tt_compilation_row {
	uint32_t pid;
	uint64_t count, total_ns;
};

extern const struct tt_schema_field tt_compilation_fields[];
