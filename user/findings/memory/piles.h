/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The places at which a process keeps gaining memory outside tensors, as --heap saw them. One leak
 * may take blocks, arenas and mappings at several lines, so they are gathered into one pile for
 * each cause before any rule looks at them.
 */
#pragma once

#include "findings/memory/heap_view.h"

enum tt_pile_kind {
	TT_PILE_HEAP,
	TT_PILE_PYTHON,
	TT_PILE_MAPPING,
	TT_PILE_KIND_COUNT
};

struct tt_pile {
	/* These are of its largest part. */
	struct tt_stack stack;
	const struct tt_heap_row *heap;	      /* NULL for mappings and arenas */
	const struct tt_mapping_row *mapping; /* never NULL if mappings grew */
	bool is_buffer;			      /* larger blocks keep replacing smaller ones */
	bool in_bursts;
	bool was_torn_down; /* it was freed as the process exited */

	int64_t growth, growth_of[TT_PILE_KIND_COUNT];
	uint64_t bytes, blocks, arena_bytes;
	uint64_t first_ns, last_ns;
	struct tt_stack neighbour; /* the largest of its other lines */
	size_t neighbours;
	const char *doubt; /* why it may be innocent; NULL if it is a finding */
};

typedef TT_VECTOR(struct tt_pile) tt_piles;

void tt_piles_clear(tt_piles *piles);

/* Each site that kept growing, however little, most first. @row is of host memory. */
int tt_piles_of_sites(const struct tt_report *report, const struct tt_ledger_row *row,
		      tt_piles *piles);

typedef int tt_pile_fn(const struct tt_report *report, struct tt_check *check,
		       const struct tt_ledger_row *row, const struct tt_pile *pile);

/* All that a rule does: calls @add for each pile of @kind that is a finding. */
int tt_piles_judge(const struct tt_report *report, struct tt_check *check, enum tt_pile_kind kind,
		   tt_pile_fn *add);

struct tt_pile_text {
	char text[400];
};

/* "steadily over 5.00 s, there and at 2 more lines, such as a.c:3 (f)" */
struct tt_pile_text tt_pile_history(const struct tt_pile *pile);
