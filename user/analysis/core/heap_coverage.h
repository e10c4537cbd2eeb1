/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which allocators of a process are probed under --heap, and what of its heap has gone unseen. */
#pragma once

#include "analysis/core/process.h"

/* Whether what hides @fields hides calls of the heap. */
static inline bool tt_fields_have_heap(uint32_t fields)
{
	return fields & TT_HEAP_FIELD || (fields & TT_ALL_FIELDS) == TT_ALL_FIELDS;
}

/* Whether it hides nothing else. */
static inline bool tt_fields_are_of_heap(uint32_t fields)
{
	return fields & TT_HEAP_FIELD && !(fields & TT_ALL_FIELDS);
}

/* A function of @known has been probed. @remedy is its pack's, or "". */
void tt_heap_coverage_add(struct tt_process *process, const struct tt_known_spec *known,
			  const char *remedy);

/* It has handed out a block. */
void tt_heap_coverage_note_use(struct tt_process *process, const struct tt_known_spec *known,
			       uint64_t bytes);

/*
 * The packs of the allocators that were called, most bytes first, or else of all that are probed.
 * The remedy is that of the first. Both are strings of @report, and may be "".
 */
const char *tt_heap_allocators(const struct tt_process *process, struct tt_report *report);
const char *tt_heap_remedy(const struct tt_process *process, struct tt_report *report);

/* tt_coverage_lower() comes here. */
void tt_heap_coverage_lower(struct tt_process *process, uint32_t fields, enum tt_status status,
			    const char *reason);

void tt_heap_coverage_rollup(struct tt_process *sum, const struct tt_process *process);

/* With its gaps, blind intervals, losses and pauses. Unless it is exact, it has a reason. */
struct tt_coverage tt_heap_coverage_of(const struct tt_process *process);

/* Lowers the heap's domain to that of all processes. */
void tt_heap_coverage_report(const struct tt_analysis *analysis, struct tt_report *report);
