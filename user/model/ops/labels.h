/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The ranges that a program names itself. */
#pragma once

#include "model/schema.h"

struct tt_label_row {
	const char *name;
	bool placeholder; /* the name is ours, for ranges of any name */
	uint64_t count;
	uint64_t timed; /* the ranges that the times are of */
	uint64_t unfinished;
	uint64_t total_ns, self_ns, p50_ns, p99_ns, worst_ns;
};

extern const struct tt_schema_field tt_label_fields[];
