/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/metrics_snapshot.h"

#include "analysis/state.h"
#include "model/growth.h"

void tt_analysis_keep_tallies(struct tt_analysis *analysis)
{
	analysis->keeps_tallies = true;
	analysis->limits.exited_processes = 0;
}

const char *tt_tallies_string(struct tt_tallies *tallies, const char *text)
{
	int number = tt_names_add(&tallies->strings, text, strlen(text));

	return tt_names_text(&tallies->strings, number < 0 ? 0 : number);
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

void tt_analysis_tally_session(const struct tt_analysis *analysis, struct tt_tallies *tallies)
{
	tallies->events = analysis->events;
	tallies->lost_events = analysis->losses;
	tallies->load_ns = analysis->overhead.load.ns;
}

static int tally_tier(const struct tt_analysis *analysis, const struct tt_process *process,
		      enum tt_tier tier, struct tt_tally *tally)
{
	const struct tt_books *books = &process->memory.books[tier];
	struct tt_tier_tally *sum = &tally->tiers[tier];
	bool knows_live = tally->coverage[tt_tier_fields[tier].pairing] != TT_UNAVAILABLE &&
			  !process->was_interrupted && process->earlier_losses == analysis->losses;
	size_t places = 0;

	sum->allocations = books->allocations;
	sum->frees = books->frees;
	sum->double_frees = books->pairing.double_frees;
	/* A block may turn out to be in another place, so only the sum over them never falls. */
	tt_map_each(const struct tt_usage, usage, &books->usages) {
		struct tt_live_tally live = { tier, usage->place, usage->held_bytes };

		sum->allocated_bytes += usage->allocated_bytes;
		sum->failures += usage->failures;
		if (knows_live && places++ < TT_TALLY_PLACES && tt_vector_push(&tally->live, live))
			return -ENOMEM;
	}
	return 0;
}

static int tally_allocators(const struct tt_process *process, struct tt_tally *tally)
{
	tt_map_each(const struct tt_allocator_row, row, &process->memory.allocators) {
		struct tt_allocator_tally added = { tt_map_key(row) >> TT_ALLOCATOR_PACK_SHIFT,
						    row->place, row->allocated, row->reserved };

		if (tally->allocators.count == TT_TALLY_PLACES)
			break;
		if (tt_vector_push(&tally->allocators, added))
			return -ENOMEM;
	}
	return 0;
}

static int tally_ops(const struct tt_analysis *analysis, const struct tt_process *process,
		     struct tt_tallies *tallies, struct tt_tally *tally)
{
	tt_map_each(const struct tt_op_tally, figures, &process->ops) {
		struct tt_op_tally row = *figures;

		row.name = tt_tallies_string(
			tallies, tt_names_text(&analysis->ops.names, tt_map_key(figures)));
		if (tt_vector_push(&tally->ops, row))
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

int tt_analysis_tally(const struct tt_analysis *analysis, uint32_t number,
		      struct tt_tallies *tallies, struct tt_tally *tally)
{
	const struct tt_process *process = tt_map_find(&analysis->processes, number);
	int result = 0;

	if (!process)
		return -ESRCH;
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		tally->coverage[field] = tt_coverage_while_seen(process, field);
	tally->summary = process->summary;
	tally->probe_ns = process->probe_ns;
	tally->blind_ns = process->covers.blind_ns;
	tally->last_hit = process->last_hit;
	tally->growth = growth_of(process);
	tt_map_each(const struct tt_sync_row, sync, &process->syncs)
		tally->sync_ns += sync->blocked_ns;
	for (enum tt_tier tier = 0; !result && tier < TT_TIER_COUNT; tier++)
		result = tally_tier(analysis, process, tier, tally);
	result = result ?: tally_allocators(process, tally);
	result = result ?: tally_ops(analysis, process, tallies, tally);
	return result ?: tt_steps_tally(&process->steps, tally);
}

void tt_tallies_clear(struct tt_tallies *tallies)
{
	tt_vector_each(tally, &tallies->processes) {
		tt_vector_clear(&tally->ops);
		tt_vector_clear(&tally->steps);
		tt_vector_clear(&tally->live);
		tt_vector_clear(&tally->allocators);
	}
	tt_vector_clear(&tallies->processes);
	tt_vector_clear(&tallies->packs);
	tt_names_clear(&tallies->strings);
	*tallies = (struct tt_tallies){ 0 };
}
