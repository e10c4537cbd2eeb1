/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where a tail jump through a pointer gets that pointer from. */
#pragma once

#include "base/common.h"
#include "bpf/records.h"

#define TT_MAX_JUMP_LOADS 4

/* A file with more data than this is more than a dispatcher, and holds objects of many kinds. */
#define TT_MAX_DISPATCHER_DATA (16 << 10)

struct tt_jump {
	struct tt_source source; /* exact, but only for a thread that stands at the jump */

	/*
	 * A guess, for reading the pointer before any thread comes: start at @root, and for each
	 * load, value = *(value + offset). With @data_size, the pointer lies at the first offset of
	 * an object's table instead, and @root is where the file's own data starts.
	 */
	int64_t root; /* counted from the jump */
	uint32_t data_size;
	uint32_t loads;
	int32_t offsets[TT_MAX_JUMP_LOADS];
};

static inline bool tt_jump_is_readable(const struct tt_jump *jump)
{
	return jump->source.base || jump->source.index;
}
