/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sums the heap's blocks by stack: those that are live at an end, and how each stack's grew. */
#pragma once

#include "analysis/heap/heap.h"

struct tt_heap_sites {
	struct tt_map rows;	  /* struct tt_heap_row by stack, of the captures that have ended */
	struct tt_map torn_down;  /* the same, of those that were freed only as it exited */
	struct tt_map last_slice; /* the same, of what was live as a pause began, while it lasts */
	struct tt_map sliced;	  /* the sum of that over all slices */
	uint64_t tensor_bytes;
	struct tt_map growths; /* by stack, of this capture */
	size_t curves;	       /* how many of those have one */
	uint64_t sampled_at;
};

const struct tt_heap_sites *tt_heap_sites_of(const struct tt_process *process);

/* A block has just been allocated under @stack. */
int tt_heap_note_site(struct tt_process *process, uint32_t stack, bool resized);
