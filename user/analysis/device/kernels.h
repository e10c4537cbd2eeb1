/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The figures of kernels by name, and of copies by direction, over all processes. */
#pragma once

#include "base/map.h"
#include "model/report.h"

#define TT_MAX_KERNEL_NAMES 16384

struct tt_kernel_name {
	uint32_t number; /* 0 if it has none */
	bool guessed;
};

struct tt_kernels {
	struct tt_names names; /* as the target spells them */
	struct tt_map figures; /* struct tt_kernel_row by name, without its string */
	struct tt_copy_row copies[TT_DIRECTION_COUNT];
};

/* A guess that does not look like a symbol is no name. */
int tt_kernels_name(struct tt_kernels *kernels, const char *text, size_t length, bool guessed,
		    struct tt_kernel_name *name);

/* NULL when memory runs out. */
struct tt_kernel_row *tt_kernels_row(struct tt_kernels *kernels, struct tt_kernel_name name);

int tt_kernels_report(const struct tt_kernels *kernels, struct tt_report *report);
void tt_kernels_clear(struct tt_kernels *kernels);
