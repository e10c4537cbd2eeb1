/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/metrics_snapshot.h"

#include "analysis/core/stream.h"
#include "model/growth.h"

void tt_analysis_keep_metrics(struct tt_analysis *analysis)
{
	analysis->keeps_metrics = true;
	analysis->limits.exited_processes = 0;
}

const char *tt_metrics_snapshot_string(struct tt_metrics_snapshot *snapshot, const char *text)
{
	int number = tt_names_add(&snapshot->strings, text, strlen(text));

	return tt_names_text(&snapshot->strings, number < 0 ? 0 : number);
}

struct tt_times tt_analysis_times(const struct tt_analysis *analysis, uint64_t now)
{
	const struct tt_overhead *overhead = &analysis->overhead;
	uint64_t since = overhead->allowed ? overhead->level.time : analysis->capture.time;
	uint64_t open = overhead->running || analysis->capturing ? now - TT_MIN(now, since) : 0;
	enum tt_level level = overhead->allowed ? overhead->level.level : TT_LEVEL_FULL;

	return (struct tt_times){
		.span_ns = overhead->row.span_ns + open,
		.seen_ns = overhead->row.seen_ns + (level < TT_LEVEL_PAUSED ? open : 0),
		.ops_seen_ns = overhead->row.ops_seen_ns + (level == TT_LEVEL_FULL ? open : 0),
	};
}

void tt_analysis_snapshot(const struct tt_analysis *analysis, struct tt_metrics_snapshot *snapshot)
{
	snapshot->events = analysis->events;
	snapshot->lost_events = analysis->losses;
	snapshot->load_ns = analysis->overhead.load.ns;
}

static int snapshot_tier(const struct tt_analysis *analysis, const struct tt_process *process,
			 enum tt_tier tier, struct tt_process_metrics *metrics)
{
	const struct tt_books *books = &process->memory.books[tier];
	struct tt_tier_metrics *sum = &metrics->tiers[tier];
	bool knows_live = metrics->coverage[tt_tier_fields[tier].pairing] != TT_UNAVAILABLE &&
			  !process->was_interrupted && process->earlier_losses == analysis->losses;
	size_t places = 0;

	sum->allocations = books->allocations;
	sum->frees = books->frees;
	sum->double_frees = books->pairing.double_frees;
	/* A block may turn out to be in another place, so only the sum over them never falls. */
	tt_map_each(const struct tt_usage, usage, &books->usages) {
		struct tt_live_metrics live = { tier, usage->place, usage->held_bytes };

		sum->allocated_bytes += usage->allocated_bytes;
		sum->failures += usage->failures;
		if (knows_live && places++ < TT_METRICS_PLACES &&
		    tt_vector_push(&metrics->live, live))
			return -ENOMEM;
	}
	return 0;
}

static int snapshot_allocators(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	tt_map_each(const struct tt_allocator_row, row, &process->memory.allocators) {
		struct tt_allocator_metrics added = { tt_map_key(row) >> TT_ALLOCATOR_PACK_SHIFT,
						      row->place, row->allocated, row->reserved };

		if (metrics->allocators.count == TT_METRICS_PLACES)
			break;
		if (tt_vector_push(&metrics->allocators, added))
			return -ENOMEM;
	}
	return 0;
}

static int snapshot_ops(const struct tt_analysis *analysis, const struct tt_process *process,
			struct tt_metrics_snapshot *snapshot, struct tt_process_metrics *metrics)
{
	tt_map_each(const struct tt_op_metrics, figures, &process->ops) {
		struct tt_op_metrics row = *figures;

		row.name = tt_metrics_snapshot_string(
			snapshot, tt_names_text(&analysis->ops.names, tt_map_key(figures)));
		if (tt_vector_push(&metrics->ops, row))
			return -ENOMEM;
	}
	return 0;
}

static struct tt_gauge growth_of(const struct tt_process *process)
{
	struct tt_ledger_row row;

	if (!tt_ledger_host_row(process, &row) || !tt_resident_is_judged(&row))
		return (struct tt_gauge){ 0 };
	if (!tt_resident_grows(&row))
		return (struct tt_gauge){ .known = true };
	return (struct tt_gauge){ .known = true,
				  .bytes = (uint64_t)((double)row.lines[TT_LINE_ANONYMOUS].rise *
						      TT_SECOND / (double)row.settled_ns) };
}

int tt_analysis_snapshot_process(const struct tt_analysis *analysis, uint32_t number,
				 struct tt_metrics_snapshot *snapshot,
				 struct tt_process_metrics *metrics)
{
	const struct tt_process *process = tt_map_find(&analysis->processes, number);
	int result = 0;

	if (!process)
		return -ESRCH;
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		metrics->coverage[field] = tt_coverage_while_seen(process, field);
	metrics->summary = process->summary;
	metrics->probe_ns = process->probe_ns;
	metrics->blind_ns = process->covers.blind_ns;
	metrics->last_hit = process->last_hit;
	metrics->growth = growth_of(process);
	tt_map_each(const struct tt_sync_row, sync, &process->syncs)
		metrics->sync_ns += sync->blocked_ns;
	for (enum tt_tier tier = 0; !result && tier < TT_TIER_COUNT; tier++)
		result = snapshot_tier(analysis, process, tier, metrics);
	result = result ?: snapshot_allocators(process, metrics);
	result = result ?: snapshot_ops(analysis, process, snapshot, metrics);
	return result ?: tt_steps_snapshot(&process->steps, metrics);
}

void tt_metrics_snapshot_clear(struct tt_metrics_snapshot *snapshot)
{
	tt_vector_each(metrics, &snapshot->processes) {
		tt_vector_clear(&metrics->ops);
		tt_vector_clear(&metrics->steps);
		tt_vector_clear(&metrics->live);
		tt_vector_clear(&metrics->allocators);
	}
	tt_vector_clear(&snapshot->processes);
	tt_vector_clear(&snapshot->packs);
	tt_names_clear(&snapshot->strings);
	*snapshot = (struct tt_metrics_snapshot){ 0 };
}
