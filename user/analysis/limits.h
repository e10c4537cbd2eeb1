/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The limits that bound the memory of an analysis. The manual says what happens past each. */
#pragma once

#include <stddef.h>

struct tt_limits {
	size_t live_blocks;	 /* of all processes together */
	size_t exited_processes; /* with a row of their own */
	size_t texts;		 /* names of processes, and reasons */
};

#define TT_DEFAULT_LIMITS ((struct tt_limits){ 1 << 24, 1024, 16384 })
