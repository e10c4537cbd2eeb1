/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the two ways of pairing, by identity and by range, have in common. */
#pragma once

#include "analysis/memory/usage.h"

/* When and where a block was allocated or freed. All zeros: it was not seen. */
struct tt_act {
	uint64_t time;
	uint32_t tid;
	uint32_t origin; /* see stacks.h */
};

enum tt_block_kind {
	TT_BLOCK_COUNTED,
	TT_BLOCK_EMPTY, /* of zero bytes */
	TT_BLOCK_INNER, /* made on behalf of another allocator, whose call is the one that counts */
};

struct tt_block {
	uint64_t bytes;
	struct tt_act allocated;
	enum tt_block_kind kind;
	struct tt_usage *usage; /* of a counted one: holds its bytes while it lives */
};

/* What a free turned out to be. */
enum tt_freed {
	TT_FREED_NOTHING, /* that counts */
	TT_FREED_BLOCK,
	TT_FREED_UNKNOWN,  /* a block whose allocation was not seen */
	TT_FREED_UNPROVEN, /* what was freed before, but may have been allocated since */
	TT_FREED_TWICE,
};

/* Called for each counted block that is live. A result other than 0 ends the walk. */
typedef int (*tt_block_visitor)(void *context, const struct tt_block *block);
