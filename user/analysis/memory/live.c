/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns the books of each process into rows. */
#include "analysis/core/stream.h"

static int report_live(const struct tt_analysis *analysis, const struct tt_usage *usage,
		       struct tt_memory_row *sum, struct tt_report *report)
{
	sum->peak_bytes = TT_MAX(usage->peak_bytes, usage->held_bytes);
	sum->live_allocs = usage->held_blocks;
	sum->live_bytes = usage->held_bytes;
	sum->heap_bytes = usage->heap_bytes;
	tt_map_each(struct tt_live_row, live, &usage->live) {
		struct tt_live_row row = *live;

		row.pid = sum->pid;
		row.tier = sum->tier;
		row.place = sum->place;
		tt_stacks_report_origin(analysis, tt_map_key(live), report, &row.op, &row.stack);
		sum->live_allocs += row.allocs;
		sum->live_bytes += row.bytes;
		if (tt_vector_push(&report->live, row) || tt_vector_push(&report->live_paths, row))
			return -ENOMEM;
	}
	return 0;
}

static int report_holders(const struct tt_analysis *analysis, const struct tt_usage *usage,
			  const struct tt_memory_row *sum, bool paired, struct tt_report *report)
{
	tt_map_each(const struct tt_holding, holding, &usage->holdings) {
		struct tt_holder_row row = {
			.pid = sum->pid,
			.tier = sum->tier,
			.place = sum->place,
			.origin = tt_map_key(holding),
			.allocations = holding->allocations,
			.allocated_bytes = holding->allocated_bytes,
			.held_blocks = paired ? holding->held_blocks : 0,
			.held_bytes = paired ? holding->held_bytes : 0,
			.grew_heap = holding->grew_heap,
		};

		tt_stacks_report_site(analysis, tt_map_key(holding), report, &row.op, &row.site);
		if (tt_vector_push(&report->holders, row))
			return -ENOMEM;
	}
	return 0;
}

static int report_usage(const struct tt_analysis *analysis, const struct tt_process *process,
			enum tt_tier tier, const struct tt_usage *usage, struct tt_report *report)
{
	struct tt_failed_row failed = { .pid = process->pid,
					.tier = tier,
					.count = usage->failures,
					.pooled = tt_memory_is_pooled(process, tier,
								      usage->place.memory),
					.largest_bytes = usage->largest_failure,
					.place = usage->place };
	struct tt_memory_row row = {
		.pid = process->pid,
		.tier = tier,
		.place = usage->place,
		.allocations = usage->allocations,
		.frees = usage->frees,
		.allocated_bytes = usage->allocated_bytes,
	};

	tt_stacks_report_origin(analysis, usage->failure_origin, report, &failed.op, &failed.stack);
	if (failed.count && tt_vector_push(&report->failed_allocations, failed))
		return -ENOMEM;
	if (tt_coverage_is_paired(process, tier) && report_live(analysis, usage, &row, report))
		return -ENOMEM;
	if (report_holders(analysis, usage, &row, tt_coverage_is_paired(process, tier), report))
		return -ENOMEM;
	return row.allocations || row.frees ? tt_vector_push(&report->memory, row) : 0;
}

static int report_process(const struct tt_analysis *analysis, const struct tt_process *process,
			  struct tt_report *report)
{
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		const struct tt_books *books = &process->memory.books[tier];

		tt_map_each(struct tt_usage, usage, &books->usages)
			if (report_usage(analysis, process, tier, usage, report))
				return -ENOMEM;
		if (!tt_coverage_is_paired(process, tier))
			continue;
		report->quality.unproven_frees += books->unproven_frees;
		report->quality.replaced_allocs += books->replaced_allocs;
	}
	tt_map_each(struct tt_allocator_row, allocator, &process->memory.allocators) {
		struct tt_allocator_row row = *allocator;

		row.pid = process->pid;
		if (tt_vector_push(&report->allocators, row))
			return -ENOMEM;
	}
	return 0;
}

static struct tt_act_row act_row(const struct tt_analysis *analysis, const struct tt_act *act,
				 struct tt_report *report)
{
	struct tt_act_row row = { .time_ns = act->time, .tid = act->tid };

	tt_stacks_report_origin(analysis, act->origin, report, &row.op, &row.stack);
	return row;
}

static int report_double_frees(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_vector_each(found, &analysis->double_frees) {
		const struct tt_process *process =
			tt_map_find(&analysis->processes, found->process);
		struct tt_double_free_row *row;

		if (!process || !tt_coverage_is_paired(process, found->tier))
			continue;
		row = tt_vector_add(&report->double_frees);
		if (!row)
			return -ENOMEM;
		*row = (struct tt_double_free_row){
			.pid = process->pid,
			.tier = found->tier,
			.id = found->id,
			.place = found->place,
			.allocated = act_row(analysis, &found->allocated, report),
			.freed = act_row(analysis, &found->freed, report),
			.freed_again = act_row(analysis, &found->freed_again, report),
		};
	}
	return 0;
}

static int compare_live_sites(const void *left, const void *right)
{
	const struct tt_live_row *a = left, *b = right;
	int order = TT_COMPARE(a->pid, b->pid) ?: TT_COMPARE(a->tier, b->tier);

	order = order ?: tt_place_compare(a->place, b->place);
	order = order ?: strcmp(a->op, b->op);
	return order ?: tt_stack_compare_sites(a->stack, b->stack);
}

static int compare_live_rows(const void *left, const void *right)
{
	const struct tt_live_row *a = left, *b = right;

	return TT_COMPARE(b->bytes, a->bytes) ?: compare_live_sites(a, b);
}

/* A site may be reached by many paths. Its row keeps the stack that holds the most. */
static void merge_live_rows(struct tt_report *report)
{
	struct tt_live_row *rows = report->live.items;
	uint64_t most = 0;
	size_t kept = 0;

	tt_vector_sort(&report->live, compare_live_sites);
	tt_vector_each(row, &report->live) {
		if (!kept || compare_live_sites(&rows[kept - 1], row)) {
			rows[kept++] = *row;
			most = row->bytes;
			continue;
		}
		if (row->bytes > most)
			rows[kept - 1].stack = row->stack;
		most = TT_MAX(most, row->bytes);
		tt_live_row_add(&rows[kept - 1], row);
	}
	report->live.count = kept;
	tt_vector_sort(&report->live, compare_live_rows);
}

static int compare_memory_rows(const void *left, const void *right)
{
	const struct tt_memory_row *a = left, *b = right;

	if (a->pid != b->pid)
		return TT_COMPARE(a->pid, b->pid);
	return TT_COMPARE(a->tier, b->tier) ?: tt_place_compare(a->place, b->place);
}

static int compare_allocator_rows(const void *left, const void *right)
{
	const struct tt_allocator_row *a = left, *b = right;

	return TT_COMPARE(a->pid, b->pid) ?: tt_place_compare(a->place, b->place);
}

int tt_memory_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_map_each(struct tt_process, process, &analysis->processes)
		if (report_process(analysis, process, report))
			return -ENOMEM;
	tt_vector_sort(&report->memory, compare_memory_rows);
	tt_vector_sort(&report->allocators, compare_allocator_rows);
	tt_vector_sort(&report->live_paths, compare_live_rows);
	merge_live_rows(report);
	if (tt_ledger_report(analysis, report) || tt_history_report(analysis, report))
		return -ENOMEM;
	return report_double_frees(analysis, report);
}
