/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/heap_coverage.h"

#define NOT_ASKED "the heap is traced only with --heap"
#define GONE "the process exited before it could be probed, or its allocator is not known"
#define NO_ALLOCATOR                                                                            \
	"the allocator is not known, as in a static program without symbols; run a build that " \
	"has them, or name its functions in a pack"

/* Keeps the list in order: those that were called, by their bytes, and then the rest. */
static void add_use(struct tt_heap_coverage *heap, struct tt_allocator_use added)
{
	struct tt_allocator_use *use = heap->allocators, *end = use + heap->allocator_count;

	while (use < end && use->pack != added.pack)
		use++;
	if (use == heap->allocators + TT_MAX_ALLOCATORS)
		return;
	if (use < end) {
		use->calls += added.calls;
		use->bytes += added.bytes;
		added = *use;
	}
	heap->allocator_count += use == end;
	for (; added.calls && use > heap->allocators &&
	       (!use[-1].calls || use[-1].bytes < added.bytes);
	     use--)
		*use = use[-1];
	*use = added;
}

void tt_heap_coverage_add(struct tt_process *process, const struct tt_known_spec *known,
			  const char *remedy)
{
	struct tt_heap_coverage *heap = &process->coverage.heap;

	heap->frees |= known->spec.event == TT_EVENT_HEAP_FREE;
	if (known->spec.event == TT_EVENT_HEAP_ALLOC)
		add_use(heap, (struct tt_allocator_use){ known->spec.space, remedy,
							 .pack = known->spec.pack });
}

void tt_heap_coverage_note_use(struct tt_process *process, const struct tt_known_spec *known,
			       uint64_t bytes)
{
	add_use(&process->coverage.heap,
		(struct tt_allocator_use){ known->spec.space, "", 1, bytes, known->spec.pack });
}

void tt_heap_coverage_rollup(struct tt_process *sum, const struct tt_process *process)
{
	const struct tt_heap_coverage *part = &process->coverage.heap;
	struct tt_heap_coverage *heap = &sum->coverage.heap;

	for (size_t i = 0; i < part->allocator_count; i++)
		add_use(heap, part->allocators[i]);
	heap->frees |= part->frees;
	heap->missed_until = TT_MAX(heap->missed_until, part->missed_until);
	tt_domain_lower(&heap->worst, part->worst.status, part->worst.reason);
}

const char *tt_heap_allocators(const struct tt_process *process, struct tt_report *report)
{
	const struct tt_heap_coverage *heap = &process->coverage.heap;
	char names[TT_MAX_ALLOCATORS * (TT_MAX_LABEL + 2)] = "", *end = names;

	for (size_t i = 0; i < heap->allocator_count; i++)
		if (heap->allocators[i].calls || !heap->allocators[0].calls)
			end = stpcpy(stpcpy(end, i ? ", " : ""), heap->allocators[i].name);
	return tt_report_string(report, names);
}

const char *tt_heap_remedy(const struct tt_process *process, struct tt_report *report)
{
	return tt_report_string(report, process->coverage.heap.allocators[0].remedy ?: "");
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
	struct tt_coverage coverage = { TT_EXACT };
	struct tt_coverage paused = tt_levels_coverage(&analysis->levels, TT_FIELD_FREES);
	const char *flaw = NULL, *absence = process->exited ? GONE : NO_ALLOCATOR;

	if (!analysis->definitions.with_heap)
		return (struct tt_coverage){ TT_UNAVAILABLE, NOT_ASKED };
	tt_vector_each(gap, &process->coverage.gaps)
		if (gap->known->spec.event == TT_EVENT_OTHER_HEAP ||
		    (gap->known->fields & TT_HEAP_FIELD && !flaw))
			flaw = gap->reason;
	/* Without frees every block would look live, and a heap may be empty for what is unseen. */
	if (!heap->allocator_count || !heap->frees || (flaw && !heap->allocators[0].calls))
		return (struct tt_coverage){ TT_UNAVAILABLE,
					     flaw ?: heap->worst.reason ?: absence };
	if (flaw)
		coverage = (struct tt_coverage){ TT_PARTIAL, flaw };
	tt_domain_lower(&coverage, heap->worst.status, heap->worst.reason);
	tt_domain_lower(&coverage, paused.status, paused.reason);
	if (analysis->losses)
		tt_domain_lower(&coverage, TT_PARTIAL, TT_LOSSES);
	return coverage;
}

void tt_heap_coverage_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage all = { TT_EXACT };
	bool seen = false;

	report->quality.took_heap = analysis->definitions.with_heap;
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
