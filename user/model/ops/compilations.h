/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The time that a runtime spent compiling. */
#pragma once

#include "model/schema.h"
#include "model/stack.h"

struct tt_compilation_row {
	uint32_t pid;
	const char *function;
	uint64_t count, cut, failed;
	uint64_t total_ns, worst_ns;
	bool sampled;
	struct tt_stack stack;

	/* What tells a warm-up from a trouble that goes on. None of it is in report.json. */
	bool identified; /* the row is of one function, and not of whatever a compiler was given */
	uint64_t first_ns;		/* the start of its first compilation */
	uint64_t last_ns;		/* the end of its last */
	uint64_t longest_gap_ns;	/* between two of them */
	uint64_t quiet_ns;		/* after the last, if the process lived to the end */
	uint64_t most_work, later_work; /* tensors allocated between two, and after the last */
};

/* What to show for the row's function. */
const char *tt_compilation_name(const struct tt_compilation_row *row);

extern const struct tt_schema_field tt_compilation_fields[];
