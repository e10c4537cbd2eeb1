/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds what a misspelt name may have meant. */
#pragma once

#include "base/common.h"

#define TT_LONGEST_GUESS 128

/* Set @wanted, and leave the rest zero. */
struct tt_nearest {
	const char *wanted;
	char name[TT_LONGEST_GUESS]; /* "" until one is offered */
	size_t distance;
};

void tt_nearest_offer(struct tt_nearest *nearest, const char *name);
