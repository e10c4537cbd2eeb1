/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whole runs of a model. */
#pragma once

#include "model/schema.h"

struct tt_step_row {
	uint32_t pid;
	const char *pack;
	uint64_t count, total_ns, p50_ns, p99_ns, worst_ns;
};

extern const struct tt_schema_field tt_step_fields[];
