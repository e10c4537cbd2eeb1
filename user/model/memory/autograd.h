/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The live tensors that graphs for a backward pass hold. */
#pragma once

#include "model/report.h"
#include "model/schema.h"

struct tt_autograd_row {
	struct tt_live_row saved; /* its stack is that of the call that built most of the graphs */
	uint64_t result_bytes;
};

extern const struct tt_schema_field tt_autograd_fields[];
