/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the user's lines that only lead into an installed package, whose own lines say more.
 * One stack cannot show that: a thin main.py and a script that calls a helper look alike.
 */
#pragma once

#include "base/map.h"
#include "model/stack.h"

/* All zeros is empty. Frames are told apart by the addresses of their strings. */
struct tt_launchers {
	struct tt_map lines; /* the user's, and those of packages */
	struct tt_map pairs; /* of one of each: the blocks that it holds */
};

/* @stack was seen, and holds @blocks more than was said before. */
int tt_launchers_learn(struct tt_launchers *launchers, struct tt_stack stack, uint64_t blocks);

/* Marks the launcher among @frames, if they have one. */
void tt_launchers_mark(const struct tt_launchers *launchers, struct tt_frame *frames, size_t count);

void tt_launchers_clear(struct tt_launchers *launchers);
