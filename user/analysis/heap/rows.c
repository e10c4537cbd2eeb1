/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes the heap's tables, at a cost that grows with the number of stacks, and not of blocks. */
#include "analysis/core/heap_coverage.h"
#include "analysis/core/reducer.h"
#include "analysis/heap/sites.h"
#include "base/hash.h"

#define MOST_ROWS 4096 /* of a process in one table; the rest share the row without a stack */

/* A row whose stack is still a number. */
struct part {
	struct tt_heap_row row;
	uint32_t stack;
	uint64_t stack_bytes; /* a site shows the stack that holds the most */
};

/* The launchers are the heap's own, so that it moves the site of no other table. */
struct tables {
	const struct tt_process *process;
	struct tt_launchers launchers;
	struct tt_map paths, sites; /* struct part */
};

static struct tt_stack view(const struct tables *tables, uint32_t stack,
			    struct tt_frame frames[TT_MAX_STACK_DEPTH])
{
	struct tt_stack seen = tt_stacks_view(&tables->process->analysis->stacks, stack, frames);

	tt_launchers_mark(&tables->launchers, frames, seen.count);
	tt_heap_mark_wrappers(frames, seen.count);
	return seen;
}

/* The analysis keeps one copy of each text. */
static uint64_t mix_frame(uint64_t hash, const struct tt_frame *frame)
{
	if (!frame)
		return tt_mix(hash, 0);
	return tt_mix(tt_mix(tt_mix(hash, (uintptr_t)frame->function), (uintptr_t)frame->file),
		      frame->line);
}

static uint64_t site_key(struct tt_stack stack)
{
	uint64_t key =
		mix_frame(mix_frame(0, tt_stack_call_site(stack)), tt_heap_native_site(stack));

	for (size_t index = 0; index < stack.count; index++)
		if (stack.frames[index].launcher)
			return mix_frame(key, &stack.frames[index]);
	return key;
}

static int add_part(struct tt_map *parts, uint64_t key, uint32_t stack,
		    const struct tt_heap_row *row)
{
	struct part *part = tt_map_obtain(parts, key, sizeof(*part));

	if (!part)
		return -ENOMEM;
	if (!part->row.allocs || row->bytes > part->stack_bytes) {
		part->stack = stack;
		part->stack_bytes = row->bytes;
	}
	tt_heap_row_add(&part->row, row);
	return 0;
}

static int gather(struct tables *tables)
{
	const struct tt_process *process = tables->process;
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	int result = 0;

	tt_map_each(const struct tt_heap_row, row, &tt_heap_sites_of(process)->rows)
		result = result ?: add_part(&tables->paths, tt_map_key(row), tt_map_key(row), row);
	tt_map_each(const struct tt_heap_row, row, &tt_heap_sites_of(process)->last_slice)
		result = result ?: add_part(&tables->paths, tt_map_key(row), tt_map_key(row), row);
	tt_map_each(const struct tt_holding, holding, &tt_heap_of(process)->own.holdings)
		if (holding->held_blocks && !result)
			result = add_part(
				&tables->paths, tt_map_key(holding), tt_map_key(holding),
				&(struct tt_heap_row){ .allocs = holding->held_blocks,
						       .bytes = holding->held_bytes,
						       .allocations = holding->allocations });
	tt_map_each(const struct part, path, &tables->paths) {
		struct tt_stack stack =
			tt_stacks_view(&process->analysis->stacks, path->stack, frames);

		result = result ?: tt_launchers_learn(&tables->launchers, stack, path->row.allocs);
	}
	tt_map_each(const struct part, path, &tables->paths) {
		uint64_t key = site_key(view(tables, path->stack, frames));

		result = result ?: add_part(&tables->sites, key, path->stack, &path->row);
	}
	return result;
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = *(struct part *const *)left, *b = *(struct part *const *)right;

	return TT_COMPARE(b->row.bytes, a->row.bytes) ?: TT_COMPARE(a->stack, b->stack);
}

static void add_row(const struct tables *tables, struct tt_heap_row row, uint32_t stack,
		    bool by_path, struct tt_report *report)
{
	const struct tt_stacks *stacks = &tables->process->analysis->stacks;
	struct tt_frame frames[TT_MAX_STACK_DEPTH];

	row.pid = tables->process->pid;
	row.stack = tt_stacks_report_view(stacks, view(tables, stack, frames), report);
	if (by_path)
		tt_report_add(report, heap_paths, row);
	else
		tt_report_add(report, heap, row);
}

static void add_rows(const struct tables *tables, bool by_path, struct tt_report *report)
{
	TT_VECTOR(const struct part *) sorted = { 0 };
	struct tt_heap_row rest = { 0 };

	tt_map_each(const struct part, part, by_path ? &tables->paths : &tables->sites)
		tt_report_push(report, &sorted, part);
	tt_vector_sort(&sorted, compare_parts);
	for (size_t index = 0; index < sorted.count; index++) {
		const struct part *part = sorted.items[index];

		if (part->stack && index < MOST_ROWS)
			add_row(tables, part->row, part->stack, by_path, report);
		else
			tt_heap_row_add(&rest, &part->row);
	}
	if (rest.allocs)
		add_row(tables, rest, 0, by_path, report);
	tt_vector_clear(&sorted);
}

/* Merges @rows by site, and returns how many of the @most largest there are. */
static size_t largest_sites(const struct tables *tables, const struct tt_map *rows,
			    struct tt_heap_row *largest, size_t most, struct tt_report *report)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	TT_VECTOR(const struct part *) sorted = { 0 };
	struct tt_map sites = { 0 };

	tt_map_each(const struct tt_heap_row, row, rows)
		report->out_of_memory |=
			!!add_part(&sites, site_key(view(tables, tt_map_key(row), frames)),
				   tt_map_key(row), row);
	tt_map_each(const struct part, site, &sites)
		tt_report_push(report, &sorted, site);
	tt_vector_sort(&sorted, compare_parts);
	most = TT_MIN(sorted.count, most);
	for (size_t index = 0; index < most; index++) {
		struct tt_heap_row *row = &largest[index];

		*row = sorted.items[index]->row;
		row->stack = tt_stacks_report_view(&tables->process->analysis->stacks,
						   view(tables, sorted.items[index]->stack, frames),
						   report);
	}
	tt_vector_clear(&sorted);
	tt_map_clear(&sites);
	return most;
}

static void report_blocks(const struct tt_process *process, struct tt_heap_totals_row *totals,
			  struct tt_report *report)
{
	struct tables tables = { .process = process };

	report->out_of_memory |= !!gather(&tables);
	tt_map_each(const struct part, site, &tables.sites) {
		totals->live_allocs += site->row.allocs;
		totals->live_bytes += site->row.bytes;
	}
	add_rows(&tables, false, report);
	totals->torn_down_count = largest_sites(&tables, &tt_heap_sites_of(process)->torn_down,
						totals->torn_down, TT_MOST_TORN_DOWN, report);
	largest_sites(&tables, &tt_heap_sites_of(process)->sliced, totals->sliced,
		      TT_ARRAY_SIZE(totals->sliced), report);
	/* A live view asks each second, and shows only sites. */
	if (!process->analysis->capturing)
		add_rows(&tables, true, report);
	tt_launchers_clear(&tables.launchers);
	tt_map_clear(&tables.paths);
	tt_map_clear(&tables.sites);
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	const struct tt_heap *heap = tt_heap_of(process);
	struct tt_heap_totals_row row = { .pid = process->pid,
					  .remedy = tt_heap_remedy(process, report) };

	if (!process->analysis->definitions.with_heap)
		return;
	row.allocator = tt_heap_allocators(process, report);
	row.coverage = tt_heap_coverage_of(process);
	row.coverage.reason = tt_report_string(report, row.coverage.reason ?: "");
	row.known = row.coverage.status != TT_UNAVAILABLE;
	if (row.known) {
		row.allocations = heap->own.allocations;
		row.frees = heap->own.frees;
		row.older_frees = heap->older_frees;
		row.failures = heap->own.failures;
		row.allocated_bytes = heap->own.allocated_bytes;
		row.tensor_bytes =
			tt_heap_sites_of(process)->tensor_bytes + heap->tensors.held_bytes;
		report_blocks(process, &row, report);
	}
	tt_report_add(report, heaps, row);
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_heap_row *a = left, *b = right;

	return TT_COMPARE(b->bytes, a->bytes)	  ?:
	       TT_COMPARE(a->pid, b->pid)	  ?:
	       TT_COMPARE(a->first_ns, b->first_ns) ?:
						    tt_stack_compare_call_sites(a->stack, b->stack);
}

static void sort_rows(const struct tt_analysis *analysis, struct tt_report *report)
{
	(void)analysis;
	tt_vector_sort(&report->heap, compare_rows);
	tt_vector_sort(&report->heap_paths, compare_rows);
}

const struct tt_reducer tt_heap_rows_reducer = {
	.report_process = report_process,
	.report = sort_rows,
};
