/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the figures of kernels by name, and of copies by direction, over all processes. */
#pragma once

#include "analysis/core/stream.h"

#define TT_MAX_KERNEL_NAMES 16384

struct tt_kernel_name {
	uint32_t number; /* 0 if it has none */
	bool guessed;
};

/* A guess that does not look like a symbol is no name. */
int tt_kernels_name(struct tt_analysis *analysis, const char *text, size_t length, bool guessed,
		    struct tt_kernel_name *name);

/* As the target spells it; "" for none. */
const char *tt_kernels_text(const struct tt_analysis *analysis, struct tt_kernel_name name);

/* NULL when memory runs out. */
struct tt_kernel_row *tt_kernels_row(struct tt_analysis *analysis, struct tt_kernel_name name);

struct tt_copy_row *tt_kernels_copy_row(struct tt_analysis *analysis, enum tt_direction direction);
