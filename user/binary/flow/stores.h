/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A function that gives its result through a pointer, as posix_memalign does, stores it last, and
 * no cheap instruction may follow. But the branch before has the value in a register.
 */
#pragma once

#include "binary/flow/graph.h"

/* What a call does between one way of a branch and its return. */
struct tt_last_steps {
	uint8_t condition;
	uint8_t stored;	   /* the word of struct pt_regs, from 1, that it stores; 0 for no store */
	bool returns_zero; /* else the result is in its register already */
};

/*
 * The cheap branch that all calls pass on their way to the return at @exit, with no other store
 * between than one to where @argument points. TT_NONE if there is none.
 */
uint32_t tt_find_branch_before_store(const struct tt_graph *graph, uint32_t exit, uint8_t argument,
				     struct tt_last_steps ways[2]);
