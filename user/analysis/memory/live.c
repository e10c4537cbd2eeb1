/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Says who holds memory: the blocks that are live at an end, by origin, and the rows of usages. */
#include "analysis/memory/live.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/ledger/ledger.h"
#include "analysis/ops/layers.h"
#include "analysis/ops/steps.h"

/* The end of a capture or of a program, as the blocks of one space meet it. */
struct cutoff {
	struct tt_tier_counts *counts;
	struct tt_interval busy; /* what the periods of a live row divide */
	uint64_t served_until;
	uint64_t end_ns;	       /* of the capture, or of the process */
	uint64_t *abandoned;	       /* counts the blocks instead, at a pause; else NULL */
	const uint64_t *last_step_end; /* NULL if the runtime shows no steps */
};

static void add_block(const struct cutoff *cutoff, const struct tt_block *block,
		      struct tt_live_row *row)
{
	bool young = cutoff->last_step_end && block->allocated.time > *cutoff->last_step_end;
	uint64_t age = cutoff->end_ns - TT_MIN(cutoff->end_ns, block->allocated.time);

	tt_live_row_add(row, &(struct tt_live_row){ .allocs = 1,
						    .bytes = block->bytes,
						    .young_bytes = young ? block->bytes : 0,
						    .has_steps = cutoff->last_step_end,
						    .least_bytes = block->bytes,
						    .most_bytes = block->bytes,
						    .oldest_age_ns = age,
						    .newest_age_ns = age,
						    .first_ns = block->allocated.time,
						    .last_ns = block->allocated.time });
	tt_usage_add_to_sets(block, cutoff->busy, cutoff->served_until, &row->all, &row->lasting);
}

static int count_live_block(void *context, const struct tt_block *block)
{
	const struct cutoff *cutoff = context;
	struct tt_tier_counts *counts = cutoff->counts;
	struct tt_usage *usage = block->usage;
	struct tt_live_row *row;

	tt_usage_forget(block);
	/* Its free may come in the pause, so it must not pass for a leak. */
	if (cutoff->abandoned) {
		++*cutoff->abandoned;
		return 0;
	}
	row = tt_map_obtain(&usage->live, block->allocated.origin, sizeof(*row));
	if (!row)
		return -ENOMEM;
	add_block(cutoff, block, row);
	counts->pairing.live_at_end_allocs++;
	counts->pairing.live_at_end_bytes += block->bytes;
	return 0;
}

/* A program may do much between two calls of its layers, or never call another. */
static const uint64_t *young_after(const struct tt_process *process, uint32_t pack)
{
	return tt_steps_are_layers(process, pack) ? tt_layers_open_since(process)
						  : tt_steps_last_end(process, pack);
}

static struct cutoff cutoff_of(const struct tt_process *process, const struct tt_space *space)
{
	struct tt_analysis *analysis = process->analysis;
	uint64_t exit_ns = process->exited ? process->exited_at ?: analysis->probed_until : 0;
	bool paused = tt_levels_paused(&analysis->levels);

	return (struct cutoff){ tt_memory_tier(process, space->tier),
				tt_ledger_busy_time(process),
				tt_ledger_served_until(process),
				TT_MAX(tt_stream_capture_end(analysis), exit_ns),
				paused ? &analysis->levels.row.abandoned_blocks : NULL,
				young_after(process, space->pack) };
}

void tt_live_add(const struct tt_process *process, const struct tt_space *space,
		 const struct tt_block *block, struct tt_live_row *row)
{
	struct cutoff cutoff = cutoff_of(process, space);

	add_block(&cutoff, block, row);
}

static int end(struct tt_process *process, enum tt_end why)
{
	(void)why;
	if (!tt_map_count(tt_memory_spaces(process)))
		return 0;
	/* Only the blocks of the last capture are judged. */
	tt_each_usage(usage, process)
		tt_map_each(struct tt_live_row, row, &usage->live)
			row->all = row->lasting = (struct tt_block_set){ 0 };
	tt_map_each(struct tt_space, space, tt_memory_spaces(process)) {
		struct cutoff cutoff = cutoff_of(process, space);

		if (tt_pairing_each_live(&space->pairing, count_live_block, &cutoff) ||
		    tt_ranges_each_live(&space->ranges, count_live_block, &cutoff))
			return -ENOMEM;
	}
	return 0;
}

static void observe_sums(const struct tt_process *process)
{
	tt_each_usage(usage, process)
		tt_map_each(const struct tt_live_row, row, &usage->live) {
			struct tt_sum sum = { .place = usage->place, .amount = row->bytes };

			sum.kind =
				usage->tier == TT_TIER_REQUEST ? TT_SUM_REQUESTS : TT_SUM_SEGMENTS;
			if (tt_coverage_is_paired(process, usage->tier))
				tt_observe_sum(process, sum, tt_map_key(row));
		}
}

/* Which line of a stack is its call site depends on how many blocks each stack holds. */
static void weigh_origins(const struct tt_process *process, struct tt_report *report)
{
	const struct tt_stacks *stacks = &process->analysis->stacks;

	tt_each_usage(usage, process) {
		tt_map_each(const struct tt_live_row, live, &usage->live)
			tt_stacks_weigh_origin(stacks, tt_map_key(live), live->allocs, report);
		tt_map_each(const struct tt_holding, holding, &usage->holdings)
			if (holding->held_blocks)
				tt_stacks_weigh_origin(stacks, tt_map_key(holding),
						       holding->held_blocks, report);
	}
}

static void report_live(const struct tt_analysis *analysis, const struct tt_usage *usage,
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
		tt_stacks_report_origin(&analysis->stacks, tt_map_key(live), report, &row.op,
					&row.stack);
		sum->live_allocs += row.allocs;
		sum->live_bytes += row.bytes;
		tt_report_add(report, live, row);
		tt_report_add(report, live_paths, row);
	}
}

static void report_holders(const struct tt_analysis *analysis, const struct tt_usage *usage,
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

		tt_stacks_report_call_site(&analysis->stacks, tt_map_key(holding), report, &row.op,
					   &row.site);
		tt_report_add(report, holders, row);
	}
}

static void report_usage(const struct tt_process *process, const struct tt_usage *usage,
			 struct tt_report *report)
{
	enum tt_tier tier = usage->tier;
	const struct tt_analysis *analysis = process->analysis;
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

	tt_stacks_report_origin(&analysis->stacks, usage->failure_origin, report, &failed.op,
				&failed.stack);
	if (failed.count)
		tt_report_add(report, failed_allocations, failed);
	if (tt_coverage_is_paired(process, tier))
		report_live(analysis, usage, &row, report);
	report_holders(analysis, usage, &row, tt_coverage_is_paired(process, tier), report);
	if (row.allocations || row.frees)
		tt_report_add(report, memory, row);
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	tt_each_usage(usage, process)
		report_usage(process, usage, report);
}

static int compare_call_sites(const void *left, const void *right)
{
	const struct tt_live_row *a = left, *b = right;
	int order = TT_COMPARE(a->pid, b->pid) ?: TT_COMPARE(a->tier, b->tier);

	order = order ?: tt_place_compare(a->place, b->place);
	order = order ?: strcmp(a->op, b->op);
	return order ?: tt_stack_compare_call_sites(a->stack, b->stack);
}

static int compare_live_rows(const void *left, const void *right)
{
	const struct tt_live_row *a = left, *b = right;

	return TT_COMPARE(b->bytes, a->bytes) ?: compare_call_sites(a, b);
}

/* A call site may be reached by many paths. Its row keeps the stack that holds the most. */
static void merge_live_rows(struct tt_report *report)
{
	struct tt_live_row *rows = report->live.items;
	uint64_t most = 0;
	size_t kept = 0;

	tt_vector_sort(&report->live, compare_call_sites);
	tt_vector_each(row, &report->live) {
		if (!kept || compare_call_sites(&rows[kept - 1], row)) {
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
	int order = TT_COMPARE(a->pid, b->pid) ?: TT_COMPARE(a->tier, b->tier);

	return order ?: tt_place_compare(a->place, b->place);
}

/* The summary counts the blocks of an open capture, which are not listed before its end. */
static void lower_domains(struct tt_report *report)
{
	double listed[TT_TIER_COUNT] = { 0 };

	tt_vector_each(row, &report->live)
		listed[row->tier] += (double)row->allocs;
	tt_domain_expect_sum(&report->domains[TT_DOMAIN_LIVE_REQUESTS], listed[TT_TIER_REQUEST],
			     (double)report->summary.request_pairing.live_at_end_allocs,
			     TT_STILL_OPEN);
	tt_domain_expect_sum(&report->domains[TT_DOMAIN_LIVE_SEGMENTS], listed[TT_TIER_SEGMENT],
			     (double)report->summary.segment_pairing.live_at_end_allocs,
			     TT_STILL_OPEN);
	if (report->coverage[TT_FIELD_REQUEST_PAIRING].status == TT_UNAVAILABLE &&
	    report->coverage[TT_FIELD_SEGMENT_PAIRING].status == TT_UNAVAILABLE)
		tt_domain_lower(&report->domains[TT_DOMAIN_PAIRING], TT_UNAVAILABLE,
				"no frees were probed");
}

static void finish_rows(const struct tt_analysis *analysis, struct tt_report *report)
{
	(void)analysis;
	tt_vector_sort(&report->memory, compare_memory_rows);
	tt_vector_sort(&report->live_paths, compare_live_rows);
	merge_live_rows(report);
	lower_domains(report);
}

const struct tt_reducer tt_live_reducer = {
	.end = end,
	.observe_sums = observe_sums,
	.before_report = weigh_origins,
	.report_process = report_process,
	.report = finish_rows,
};
