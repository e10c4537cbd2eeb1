/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/process_rollup.h"

#include "analysis/core/stream.h"

/* Above all process numbers. Only processes whose probes feed the same fields can share a row. */
#define SHARED_ROW(fields) (UINT64_C(1) << 32 | (fields))

bool tt_process_rollup_is_due(const struct tt_analysis *analysis, const struct tt_process *process)
{
	if (analysis->exited_rows < analysis->limits.exited_processes)
		return false;
	tt_vector_each(found, &analysis->double_frees)
		if (found->process == tt_map_key(process))
			return false;
	return true;
}

static int fold_usage(struct tt_map *usages, const struct tt_usage *part)
{
	struct tt_usage *sum = tt_usage_obtain(usages, part->place);

	if (!sum)
		return -ENOMEM;
	sum->allocations += part->allocations;
	sum->frees += part->frees;
	sum->allocated_bytes += part->allocated_bytes;
	sum->failures += part->failures;
	sum->peak_bytes = TT_MAX(sum->peak_bytes, part->peak_bytes);
	if (part->failures && part->largest_failure >= sum->largest_failure)
		sum->failure_origin = part->failure_origin;
	sum->largest_failure = TT_MAX(sum->largest_failure, part->largest_failure);
	tt_map_each(const struct tt_live_row, live, &part->live) {
		struct tt_live_row *row = tt_map_obtain(&sum->live, tt_map_key(live), sizeof(*row));

		if (!row)
			return -ENOMEM;
		tt_live_row_add(row, live);
	}
	return 0;
}

static int fold_books(struct tt_books *sum, const struct tt_books *part)
{
	sum->allocations += part->allocations;
	sum->frees += part->frees;
	sum->unproven_frees += part->unproven_frees;
	sum->replaced_allocs += part->replaced_allocs;
	tt_summary_add_pairing(&sum->pairing, &part->pairing);
	tt_map_each(const struct tt_usage, usage, &part->usages)
		if (fold_usage(&sum->usages, usage))
			return -ENOMEM;
	return 0;
}

static int fold_syncs(struct tt_map *sums, const struct tt_map *parts)
{
	tt_map_each(const struct tt_sync_row, part, parts) {
		struct tt_sync_row *sum = tt_map_obtain(sums, tt_map_key(part), sizeof(*sum));

		if (!sum)
			return -ENOMEM;
		tt_sync_row_add(sum, part);
	}
	return 0;
}

static void fold_wallclock(struct tt_wallclock *sum, const struct tt_wallclock *part)
{
	if (part->running)
		tt_wallclock_add(sum, part->start, part->end);
	sum->total_ns = TT_MAX(sum->total_ns, part->total_ns);
}

int tt_process_rollup_add(struct tt_analysis *analysis, struct tt_process *process)
{
	struct tt_process *sum = tt_map_obtain(
		&analysis->processes, SHARED_ROW(process->covers.probed_fields), sizeof(*sum));
	int result = 0;

	if (!sum)
		return -ENOMEM;
	analysis->past_limits.folded_processes++;
	sum->name = "(others)";
	sum->exited = true;
	tt_summary_add(&sum->summary, &process->summary, TT_ALL_FIELDS);
	fold_wallclock(&sum->wallclock, &process->wallclock);
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		result = result
				 ?: fold_books(&sum->memory.books[tier],
					       &process->memory.books[tier]);
	tt_vector_each(pack, &process->packs)
		result = result ?: tt_process_add_pack(sum, *pack);
	result = result ?: fold_syncs(&sum->syncs, &process->syncs);
	result = result ?: tt_steps_fold(&sum->steps, &process->steps);
	return result ?: tt_coverage_fold(analysis, sum, process);
}
