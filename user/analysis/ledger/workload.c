/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ledger/workload.h"

#include "analysis/core/coverage.h"
#include "analysis/heap/heap.h"
#include "analysis/memory/memory.h"
#include "model/growth.h"

#define LEAST_FOR_A_SHARE 8 /* allocations */
#define TRAFFIC_OVER_TRICKLE 6

static uint64_t if_since(uint64_t time, uint64_t start)
{
	return time >= start ? time : 0;
}

struct activity {
	uint64_t hits, first, last;
};

/* The calls of the heap show when a process works only where no runtime does. */
static struct activity activity_of(const struct tt_process *process)
{
	const struct tt_heap_hits *heap = tt_heap_hits_of(process);

	if (process->packs.count || process->coverage.probed_fields)
		return (struct activity){ process->hits, process->first_hit, process->last_hit };
	return (struct activity){ heap->count, heap->first, heap->last };
}

void tt_workload_read(struct tt_workload *work, const struct tt_process *process)
{
	const struct tt_analysis *analysis = process->analysis;
	uint64_t start = analysis->window_start;

	work->loaded_at = if_since(process->loaded_at, start);
	work->started_at = if_since(process->started_at, start);
	work->first_hit = if_since(activity_of(process).first, start);
	work->last_hit = if_since(activity_of(process).last, start);
	work->lost_events = analysis->losses != work->first_losses;
	if (tt_levels_paused(&analysis->levels))
		work->paused_at = TT_MAX(work->end, analysis->levels.level.time);
}

static double freed_share(const struct tt_process *process)
{
	const struct tt_heap *heap = tt_heap_of(process);

	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		const struct tt_tier_counts *counts = tt_memory_tier(process, tier);

		if (counts->allocations >= LEAST_FOR_A_SHARE &&
		    tt_coverage_is_paired(process, tier))
			return (double)counts->frees / (double)counts->allocations;
	}
	if (heap->own.allocations >= LEAST_FOR_A_SHARE && !process->packs.count)
		return (double)heap->own.frees / (double)heap->own.allocations;
	return 0;
}

static double hit_rate(struct tt_effort from, struct tt_effort to)
{
	return (double)(to.hits - from.hits) / (double)(to.time - from.time + 1);
}

/* Health checks go on when the requests have stopped: they are few, with silence between them. */
static void follow_traffic(struct tt_workload *work, const struct tt_process *process)
{
	struct tt_effort now = { work->end, activity_of(process).hits, work->active_ns,
				 freed_share(process) };
	struct tt_effort served = work->served;

	tt_series_add(&work->hits, now.time, (int64_t)now.hits);
	tt_series_forget(&work->hits, work->start);
	if (!work->sampled)
		work->first = now;
	if (!work->sampled || served.time < work->first.time + TT_SHORTEST_TREND ||
	    now.active_ns - served.active_ns > (now.time - served.time) / 4 * 3 ||
	    hit_rate(served, now) * TRAFFIC_OVER_TRICKLE > hit_rate(work->first, served))
		work->served = now;
}

static bool has_made_tensors(const struct tt_process *process)
{
	return tt_memory_tier(process, TT_TIER_REQUEST)->allocations;
}

void tt_workload_sample(struct tt_workload *work, const struct tt_process *process, uint64_t time)
{
	const struct tt_analysis *analysis = process->analysis;

	if (!work->sampled) {
		work->start = time;
		work->first_losses = analysis->losses;
	} else if (activity_of(process).last > work->end || !analysis->capturing) {
		work->active_ns += time - work->end;
	}
	if (analysis->keeps_metrics && time - work->start > TT_MONITOR_HISTORY)
		work->start = time - TT_MONITOR_HISTORY;
	work->end = time;
	if (!has_made_tensors(process))
		work->unused_until = time;
	follow_traffic(work, process);
	work->sampled = true;
	tt_workload_read(work, process);
}

static bool is_long_past(const struct tt_workload *work, uint64_t time)
{
	return time < work->end - (work->end - work->start) / 8;
}

struct tt_interval tt_workload_busy_time(const struct tt_workload *work)
{
	uint64_t last = TT_MAX(work->last_hit, work->paused_at);
	uint64_t first = TT_MAX(work->start, work->paused_at ? 0 : work->first_hit);

	if (last <= first || !is_long_past(work, last))
		return (struct tt_interval){ work->start, work->end };
	return (struct tt_interval){ first, last };
}

uint64_t tt_workload_served_until(const struct tt_workload *work)
{
	struct tt_interval busy = tt_workload_busy_time(work);
	uint64_t time = work->served.time;

	if (work->paused_at || time < busy.start_ns + TT_SHORTEST_TREND ||
	    !is_long_past(work, time))
		return busy.end_ns;
	return TT_MIN(time, busy.end_ns);
}

static enum tt_missed missed_in(const struct tt_workload *work, const struct tt_process *process,
				struct tt_interval busy)
{
	const struct tt_process_coverage *coverage = &process->coverage;
	uint64_t length = busy.end_ns - busy.start_ns;
	/* No block was known yet whose free a blind interval before the first hit could hide. */
	bool blind = coverage->blind_until > TT_MAX(busy.start_ns, work->first_hit);

	if (work->lost_events || work->paused_at ||
	    (blind && coverage->blind_ns > length / 4 &&
	     coverage->blind_until > busy.end_ns - length / 2))
		return TT_MISSED_MUCH;
	return blind ? TT_MISSED_LITTLE : TT_MISSED_NOTHING;
}

/* The heap's probes or a crowd draw out the rest of an import, after its last library. */
static uint64_t settled_at(const struct tt_workload *work, const struct tt_process *process)
{
	bool drawn_out = tt_heap_hits_of(process)->count ||
			 work->unused_until >= work->loaded_at + TT_SHORTEST_TREND;
	bool was_importing = work->started_at && drawn_out && has_made_tensors(process) &&
			     work->unused_until < work->loaded_at + TT_LONGEST_LOADING;

	return TT_MAX(TT_MAX(work->start, work->loaded_at), was_importing ? work->unused_until : 0);
}

void tt_workload_describe(const struct tt_workload *work, const struct tt_process *process,
			  struct tt_ledger_row *row)
{
	row->pid = process->pid;
	row->start_ns = work->start;
	row->end_ns = work->end;
	row->settled_ns = work->end - TT_MIN(settled_at(work, process), work->end);
	row->busy = tt_workload_busy_time(work);
	row->served_until = tt_workload_served_until(work);
	row->work = tt_series_gains(&work->hits, row->busy);
	row->ends_idle = row->served_until < work->end;
	row->loaded_code = work->loaded_at;
	row->started = work->started_at;
	row->paused = work->paused_at;
	row->has_runtime = process->packs.count || process->coverage.probed_fields;
	row->missed = missed_in(work, process, row->busy);
	row->freed_share = row->served_until < row->busy.end_ns ? work->served.freed_share
								: freed_share(process);
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		row->pairing[tier] = tt_coverage_while_seen(process, tt_tier_fields[tier].pairing);
}

bool tt_workload_served_until_idle(const struct tt_workload *work, const struct tt_ledger_row *row)
{
	return row->ends_idle && tt_ledger_runs_requests(row) &&
	       work->active_ns >= (row->served_until - row->busy.start_ns) / 2;
}
