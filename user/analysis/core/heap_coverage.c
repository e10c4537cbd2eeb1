/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/heap_coverage.h"

#include <stdio.h>

#define NOT_ASKED "the heap is traced only with --heap"
#define NO_ALLOCATOR "no allocator that a pack names was found; describe it in one, with --pack"

static bool is_listed(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (; list; list = strstr(list, ", "), list = list ? list + 2 : NULL)
		if (!strncmp(list, name, length) && (!list[length] || list[length] == ','))
			return true;
	return false;
}

int tt_heap_coverage_add(struct tt_process *process, const struct tt_known_spec *known)
{
	struct tt_heap_coverage *heap = &process->coverage.heap;
	char names[256];

	heap->frees |= known->spec.event == TT_EVENT_HEAP_FREE;
	if (known->spec.event != TT_EVENT_HEAP_ALLOC ||
	    is_listed(heap->allocators, known->spec.space))
		return 0;
	snprintf(names, sizeof(names), "%s%s%s", heap->allocators ?: "",
		 heap->allocators ? ", " : "", known->spec.space);
	heap->allocators = tt_stream_keep_text(process->analysis, names, SIZE_MAX);
	return heap->allocators ? 0 : -ENOMEM;
}

void tt_heap_coverage_lower(struct tt_process *process, uint32_t fields, enum tt_status status,
			    const char *reason)
{
	if (tt_fields_have_heap(fields))
		tt_domain_lower(&process->coverage.heap.worst, status, reason);
}

struct tt_coverage tt_heap_coverage_of(const struct tt_process *process)
{
	const struct tt_heap_coverage *heap = &process->coverage.heap;
	const struct tt_analysis *analysis = process->analysis;
	struct tt_coverage coverage = heap->worst;
	struct tt_coverage paused = tt_levels_coverage(&analysis->levels, TT_FIELD_FREES);

	if (!analysis->definitions.with_heap)
		return (struct tt_coverage){ TT_UNAVAILABLE, NOT_ASKED };
	tt_vector_each(gap, &process->coverage.gaps)
		if (gap->known->fields & TT_HEAP_FIELD)
			tt_domain_lower(&coverage, TT_PARTIAL, gap->reason);
	/* Where frees are not seen, every block would look live. */
	if (!heap->allocators || !heap->frees)
		return (struct tt_coverage){ TT_UNAVAILABLE, coverage.reason ?: NO_ALLOCATOR };
	tt_domain_lower(&coverage, paused.status, paused.reason);
	if (analysis->losses)
		tt_domain_lower(&coverage, TT_PARTIAL, TT_LOSSES);
	return coverage;
}

void tt_heap_coverage_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage all = { TT_EXACT };
	bool seen = false;

	tt_map_each(const struct tt_process, process, &analysis->processes) {
		struct tt_coverage one = tt_heap_coverage_of(process);

		seen |= one.status != TT_UNAVAILABLE;
		tt_domain_lower(&all, one.status, one.reason);
	}
	if (!seen)
		tt_domain_lower(&all, TT_UNAVAILABLE,
				analysis->definitions.with_heap ? NO_ALLOCATOR : NOT_ASKED);
	if (all.status)
		tt_domain_lower(&report->domains[TT_DOMAIN_HEAP],
				seen ? TT_MIN(all.status, TT_PARTIAL) : TT_UNAVAILABLE,
				tt_report_string(report, all.reason));
}
