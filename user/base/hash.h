/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes one key for a map out of several words. */
#pragma once

#include <stdint.h>

static inline uint64_t tt_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}
