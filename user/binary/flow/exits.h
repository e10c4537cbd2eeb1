/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Chooses the instructions at which a call is seen to return. */
#pragma once

#include "binary/flow/graph.h"

/* What an exit must be able to read. */
enum tt_results {
	TT_RESULTS_NONE,
	TT_RESULTS_VALUE,
	TT_RESULTS_MEMORY, /* and the value */
};

/*
 * Moves exits from returns to earlier instructions that are cheaper to probe, but not to @entry or
 * before it. Afterwards tt_is_exit() says where they are.
 */
void tt_choose_exits(struct tt_graph *graph, uint32_t entry, enum tt_results results);

bool tt_is_exit(const struct tt_graph *graph, uint32_t node);

/* At an exit. */
uint32_t tt_exit_depth(const struct tt_node *node);

/* What must hold for a hit of this exit to be one; 0 for nothing. */
uint8_t tt_exit_condition(const struct tt_graph *graph, uint32_t index);
