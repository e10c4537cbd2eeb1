/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Suspected leaks: the places at which a process keeps gaining memory outside tensors, as --heap
 * saw them. One cause may take blocks, arenas and mappings at several lines, so these are merged
 * before any rule looks at them.
 */
#pragma once

#include "findings/memory/heap_view.h"

enum tt_leak_kind {
	TT_LEAK_HEAP,
	TT_LEAK_PYTHON,
	TT_LEAK_MAPPING,
	TT_LEAK_KIND_COUNT
};

struct tt_leak {
	/* These are of its largest part. */
	struct tt_stack stack;
	const struct tt_heap_row *heap;	      /* NULL for mappings and arenas */
	const struct tt_mapping_row *mapping; /* never NULL if mappings grew */
	bool is_buffer;			      /* larger blocks keep replacing smaller ones */
	bool in_bursts;
	bool was_torn_down; /* it was freed as the process exited */

	int64_t growth, growth_of[TT_LEAK_KIND_COUNT];
	uint64_t bytes, blocks, arena_bytes;
	uint64_t paused_bytes; /* like those of @mapping, which appeared in a budget's pauses */
	uint64_t first_ns, last_ns;
	struct tt_stack neighbour; /* the largest of its other lines */
	size_t neighbours;
	const char *unchecked; /* why it may be innocent; NULL if it is a finding */
};

typedef TT_VECTOR(struct tt_leak) tt_leaks;

void tt_leaks_clear(tt_leaks *leaks);

/* Each site that kept growing, however little, most first. @row is of host memory. */
int tt_leaks_of_sites(const struct tt_report *report, const struct tt_ledger_row *row,
		      tt_leaks *leaks);

typedef int tt_leak_fn(const struct tt_report *report, struct tt_check *check,
		       const struct tt_ledger_row *row, const struct tt_leak *leak);

/* All that a rule does: calls @add for each leak of @kind that is a finding. */
int tt_leaks_judge(const struct tt_report *report, struct tt_check *check, enum tt_leak_kind kind,
		   tt_leak_fn *add);

struct tt_leak_text {
	char text[400];
};

/* "steadily over 5.00 s, there and at 2 more lines, such as a.c:3 (f)" */
struct tt_leak_text tt_leak_history(const struct tt_leak *leak);
