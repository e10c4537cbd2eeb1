/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each sample of a process's RSS is the moment at which its usages are read too. */
#include "analysis/memory/ledger.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/heap/heap.h"
#include "analysis/memory/history.h"
#include "analysis/memory/memory.h"
#include "analysis/memory/series.h"
#include "model/growth.h"

/* No machine has as much, and the sums of a damaged trace cannot overflow. */
#define MOST_BYTES (UINT64_C(1) << 56)

#define SHORTEST_BATCH (300 * TT_MILLISECOND)
#define LEAST_FOR_A_SHARE 8 /* allocations */
#define TRAFFIC_OVER_TRICKLE 6

/* A monitor runs for weeks, and is asked what grows now. */
#define MONITOR_MEMORY (1800 * TT_SECOND)

struct account {
	struct tt_ledger_row row;
	struct tt_series series[TT_LINE_COUNT];
	struct tt_series mapped; /* of the host */
	int64_t first_mapped;
	uint32_t pack; /* whose totals these are, plus 1; or 0 */
};

/* How much a process had done by some time. */
struct effort {
	uint64_t time, hits, active_ns;
	double freed_share;
};

struct ledger {
	struct tt_map accounts; /* by place */
	uint64_t start, end;	/* of its samples */
	uint64_t limit_bytes;
	uint64_t first_losses;
	/* The process's, as of the last sample; 0 for none in the window. */
	uint64_t loaded_at, started_at, first_hit, last_hit;
	uint64_t paused_at; /* the last time that it was, or 0 */
	uint64_t active_ns; /* between samples with a hit or a pause in between */
	/* At the first sample, and when it last did more than answer a call now and then. */
	struct effort first, served;
	struct tt_series hits; /* so far */
	bool lost_events;
	bool sampled;
	bool has_mappings; /* its segments are libc's, and no pool */
	bool closed;	   /* the next entry begins it anew */
};

TT_PROCESS_STATE(ledger, struct ledger, ledger_of);

static int64_t bounded(uint64_t bytes)
{
	return (int64_t)TT_MIN(bytes, MOST_BYTES);
}

static void reopen(struct ledger *ledger)
{
	if (!ledger->closed)
		return;
	tt_map_clear(&ledger->accounts);
	*ledger = (struct ledger){ 0 };
}

static struct account *obtain(struct ledger *ledger, struct tt_place place)
{
	struct account *account =
		tt_map_obtain(&ledger->accounts, tt_place_key(place), sizeof(*account));

	if (account)
		account->row.place = place;
	return account;
}

static void enter(struct tt_ledger_line *line, enum tt_ledger_basis basis, int64_t bytes)
{
	int64_t start = basis == TT_LEDGER_ABSOLUTE ? bytes : 0;

	if (line->basis != basis)
		*line = (struct tt_ledger_line){ .basis = basis, .start = start, .peak = start };
	line->peak = TT_MAX(line->peak, bytes);
	line->end = bytes;
}

int tt_ledger_put_total(struct tt_process *process, struct tt_place place, uint32_t pack,
			enum tt_line line, uint64_t bytes)
{
	struct account *account;

	reopen(ledger_of(process));
	account = obtain(ledger_of(process), place);
	if (!account)
		return -ENOMEM;
	if (account->pack && account->pack != pack + 1)
		return 0;
	account->pack = pack + 1;
	if (account->row.lines[line].basis != TT_LEDGER_ABSOLUTE)
		account->series[line] = (struct tt_series){ 0 };
	enter(&account->row.lines[line], TT_LEDGER_ABSOLUTE, bounded(bytes));
	return tt_history_put_total(process, place, line, bounded(bytes));
}

static void read_unsized_frees(const struct ledger *ledger, struct tt_ledger_line *line,
			       struct tt_usage *usage)
{
	uint64_t age = ledger->end - ledger->start;
	uint64_t frees = usage->unsized_frees - TT_MIN(usage->unsized_frees, line->unsized_frees);

	if (frees && age >= SHORTEST_BATCH &&
	    usage->recent_longest_life_ms >= age / TT_MILLISECOND * 3 / 4) {
		line->batch_end_ns = ledger->end;
	} else if (frees) {
		line->evictions += frees;
		line->evicted_ns = ledger->end;
	}
	line->unsized_frees = usage->unsized_frees;
	usage->recent_longest_life_ms = 0;
}

static int read_tier(struct tt_process *process, enum tt_tier tier)
{
	tt_map_each(struct tt_usage, usage, &tt_memory_tier(process, tier)->usages) {
		struct account *account = obtain(ledger_of(process), usage->place);
		struct tt_ledger_line *line;

		if (!account)
			return -ENOMEM;
		line = &account->row.lines[tt_line_of_tier(tier)];
		if (line->basis != TT_LEDGER_ABSOLUTE && tier == TT_TIER_SEGMENT &&
		    usage->from_helper) {
			*line = (struct tt_ledger_line){ 0 };
			ledger_of(process)->has_mappings = true;
			continue;
		}
		if (line->basis != TT_LEDGER_ABSOLUTE) {
			enter(line, TT_LEDGER_RELATIVE, bounded(usage->recent_peak_bytes));
			enter(line, TT_LEDGER_RELATIVE, bounded(usage->held_bytes));
		}
		read_unsized_frees(ledger_of(process), line, usage);
	}
	return 0;
}

static void read_heap(struct tt_process *process, struct tt_ledger_line *lines)
{
	struct tt_heap *heap = tt_heap_of(process);

	enter(&lines[TT_LINE_HEAP], TT_LEDGER_RELATIVE, bounded(heap->own.recent_peak_bytes));
	enter(&lines[TT_LINE_HEAP], TT_LEDGER_RELATIVE, bounded(heap->own.held_bytes));
	read_unsized_frees(ledger_of(process), &lines[TT_LINE_HEAP], &heap->own);
	enter(&lines[TT_LINE_MALLOC], TT_LEDGER_RELATIVE,
	      heap->footprint < 0 ? -bounded(-(uint64_t)heap->footprint)
				  : bounded(heap->footprint));
	lines[TT_LINE_MALLOC].unsized_frees = heap->unsized_frees;
}

static int read_usages(struct tt_process *process)
{
	struct account *host = obtain(ledger_of(process), TT_HOST_PLACE);

	if (!host)
		return -ENOMEM;
	if (tt_heap_is_paired(process))
		read_heap(process, host->row.lines);
	if (tt_coverage_is_paired(process, TT_TIER_REQUEST) &&
	    !host->row.lines[TT_LINE_TENSORS].basis)
		enter(&host->row.lines[TT_LINE_TENSORS], TT_LEDGER_RELATIVE, 0);
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		if (tt_coverage_is_paired(process, tier) && read_tier(process, tier))
			return -ENOMEM;
	return 0;
}

/* Tensors lie inside their pool, so the two do not add up. */
static int64_t explained_growth(const struct ledger *ledger)
{
	int64_t sum = 0;

	tt_map_each(const struct account, account, &ledger->accounts) {
		const struct tt_ledger_line *tensors = &account->row.lines[TT_LINE_TENSORS];
		const struct tt_ledger_line *pool = &account->row.lines[TT_LINE_POOL];
		int64_t growth = TT_MAX(tensors->end - tensors->start, pool->end - pool->start);

		if (account->row.place.memory != TT_MEMORY_DEVICE && growth > 0)
			sum = bounded(sum + growth);
	}
	return sum;
}

static void enter_resident(struct tt_process *process, const struct tt_rss_item *sample)
{
	struct ledger *ledger = ledger_of(process);
	bool has_pool = tt_coverage_is_paired(process, TT_TIER_SEGMENT) && !ledger->has_mappings;
	struct account *host = tt_map_find(&ledger->accounts, tt_place_key(TT_HOST_PLACE));
	struct tt_ledger_line *lines = host->row.lines;

	if (!lines[TT_LINE_RSS].basis)
		host->first_mapped = bounded(sample->mapped_bytes);
	host->row.mapped_growth = bounded(sample->mapped_bytes) - host->first_mapped;
	tt_series_add(&host->mapped, sample->time, bounded(sample->mapped_bytes));
	enter(&lines[TT_LINE_RSS], TT_LEDGER_ABSOLUTE, bounded(sample->bytes));
	enter(&lines[TT_LINE_ANONYMOUS], TT_LEDGER_ABSOLUTE, bounded(sample->anonymous_bytes));
	if (lines[TT_LINE_TENSORS].basis || has_pool)
		enter(&lines[TT_LINE_OUTSIDE], TT_LEDGER_RELATIVE,
		      lines[TT_LINE_ANONYMOUS].end - lines[TT_LINE_ANONYMOUS].start -
			      explained_growth(ledger));
	else
		lines[TT_LINE_OUTSIDE] = (struct tt_ledger_line){ 0 };
}

static void extend_series(const struct ledger *ledger, struct account *account)
{
	for (enum tt_line index = 0; index < TT_LINE_COUNT; index++) {
		const struct tt_ledger_line *line = &account->row.lines[index];
		struct tt_series *series = &account->series[index];

		if (!line->basis)
			continue;
		/* A figure that turns up late had not moved before. */
		if (!series->count && ledger->start < ledger->end)
			tt_series_add(series, ledger->start, line->start);
		tt_series_add(series, ledger->end, line->end);
		tt_series_forget(series, ledger->start);
	}
	tt_series_forget(&account->mapped, ledger->start);
}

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

static void read_process(struct tt_process *process)
{
	const struct tt_analysis *analysis = process->analysis;
	struct ledger *ledger = ledger_of(process);
	uint64_t start = analysis->window_start;

	ledger->loaded_at = if_since(process->loaded_at, start);
	ledger->started_at = if_since(process->started_at, start);
	ledger->first_hit = if_since(activity_of(process).first, start);
	ledger->last_hit = if_since(activity_of(process).last, start);
	ledger->lost_events = analysis->losses != ledger->first_losses;
	if (tt_levels_paused(&analysis->levels))
		ledger->paused_at = TT_MAX(ledger->end, analysis->levels.level.time);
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

static double hit_rate(struct effort from, struct effort to)
{
	return (double)(to.hits - from.hits) / (double)(to.time - from.time + 1);
}

/* Health checks go on when the requests have stopped: they are few, with silence between them. */
static void follow_traffic(struct tt_process *process)
{
	struct ledger *ledger = ledger_of(process);
	struct effort now = { ledger->end, activity_of(process).hits, ledger->active_ns,
			      freed_share(process) };
	struct effort served = ledger->served;

	tt_series_add(&ledger->hits, now.time, bounded(now.hits));
	tt_series_forget(&ledger->hits, ledger->start);
	if (!ledger->sampled)
		ledger->first = now;
	if (!ledger->sampled || served.time < ledger->first.time + TT_SHORTEST_TREND ||
	    now.active_ns - served.active_ns > (now.time - served.time) / 4 * 3 ||
	    hit_rate(served, now) * TRAFFIC_OVER_TRICKLE > hit_rate(ledger->first, served))
		ledger->served = now;
}

static int put_rss(const struct tt_input *input)
{
	const struct tt_analysis *analysis = input->analysis;
	const struct tt_rss_item *sample = input->data;
	struct tt_process *process = input->process;
	struct ledger *ledger = ledger_of(process);

	if (!tt_stream_is_in_window(analysis, sample->time) || process->exited)
		return 0;
	if (analysis->capturing)
		tt_observe_reading(process, TT_METER_RSS, TT_HOST_PLACE, sample->time,
				   sample->bytes);
	if (sample->time < ledger->end)
		return 0;
	reopen(ledger);
	if (read_usages(process))
		return -ENOMEM;
	if (!ledger->sampled) {
		ledger->start = sample->time;
		ledger->first_losses = analysis->losses;
	} else if (activity_of(process).last > ledger->end || !analysis->capturing) {
		ledger->active_ns += sample->time - ledger->end;
	}
	if (analysis->keeps_metrics && sample->time - ledger->start > MONITOR_MEMORY)
		ledger->start = sample->time - MONITOR_MEMORY;
	ledger->end = sample->time;
	follow_traffic(process);
	ledger->sampled = true;
	ledger->limit_bytes = sample->limit_bytes;
	read_process(process);
	enter_resident(process, sample);
	tt_map_each(struct account, account, &ledger->accounts)
		extend_series(ledger, account);
	if (!analysis->capturing)
		return 0;
	return tt_history_put_sample(process, sample->time, bounded(sample->bytes));
}

/* Takes the last figures from the usages. Only a pause of the same program goes on. */
static int end(struct tt_process *process, enum tt_end why)
{
	struct ledger *ledger = ledger_of(process);
	bool open = ledger->sampled && !ledger->closed;

	if (open)
		read_process(process);
	ledger->closed |= why == TT_END_EXEC || !tt_levels_paused(&process->analysis->levels);
	return open ? read_usages(process) : 0;
}

/* A window may end in a pause, and then no capture is open whose end would close the ledgers. */
static int put_level(const struct tt_input *input)
{
	if (!input->analysis->levels.running && !input->analysis->capturing)
		tt_map_each(struct tt_process, process, &input->analysis->processes)
			ledger_of(process)->closed = true;
	return 0;
}

static bool is_long_past(const struct ledger *ledger, uint64_t time)
{
	return time < ledger->end - (ledger->end - ledger->start) / 8;
}

struct tt_interval tt_ledger_busy_time(const struct tt_process *process)
{
	const struct ledger *ledger = ledger_of(process);
	uint64_t last = TT_MAX(ledger->last_hit, ledger->paused_at);
	uint64_t first = TT_MAX(ledger->start, ledger->paused_at ? 0 : ledger->first_hit);

	if (last <= first || !is_long_past(ledger, last))
		return (struct tt_interval){ ledger->start, ledger->end };
	return (struct tt_interval){ first, last };
}

uint64_t tt_ledger_served_until(const struct tt_process *process)
{
	const struct ledger *ledger = ledger_of(process);
	struct tt_interval busy = tt_ledger_busy_time(process);
	uint64_t time = ledger->served.time;

	if (ledger->paused_at || time < busy.start_ns + TT_SHORTEST_TREND ||
	    !is_long_past(ledger, time))
		return busy.end_ns;
	return TT_MIN(time, busy.end_ns);
}

static enum tt_missed missed_in(const struct tt_process *process, struct tt_interval busy)
{
	const struct tt_process_coverage *coverage = &process->coverage;
	uint64_t length = busy.end_ns - busy.start_ns;
	/* No block was known yet whose free a blind interval before the first hit could hide. */
	bool blind = coverage->blind_until > TT_MAX(busy.start_ns, ledger_of(process)->first_hit);

	if (ledger_of(process)->lost_events || ledger_of(process)->paused_at ||
	    (blind && coverage->blind_ns > length / 4 &&
	     coverage->blind_until > busy.end_ns - length / 2))
		return TT_MISSED_MUCH;
	return blind ? TT_MISSED_LITTLE : TT_MISSED_NOTHING;
}

/* All of a row that is the same in each place. */
static void describe_process(const struct tt_process *process, struct tt_ledger_row *row)
{
	const struct ledger *ledger = ledger_of(process);

	row->pid = process->pid;
	row->start_ns = ledger->start;
	row->end_ns = ledger->end;
	row->settled_ns =
		ledger->end - TT_MIN(TT_MAX(ledger->start, ledger->loaded_at), ledger->end);
	row->busy = tt_ledger_busy_time(process);
	row->served_until = tt_ledger_served_until(process);
	row->work = tt_series_gains(&ledger->hits, row->busy);
	row->ends_idle = row->served_until < ledger->end;
	row->loaded_code = ledger->loaded_at;
	row->started = ledger->started_at;
	row->paused = ledger->paused_at;
	row->has_runtime = process->packs.count || process->coverage.probed_fields;
	row->missed = missed_in(process, row->busy);
	row->freed_share = row->served_until < row->busy.end_ns ? ledger->served.freed_share
								: freed_share(process);
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		row->pairing[tier] = tt_coverage_while_seen(process, tt_tier_fields[tier].pairing);
}

/* A leak stops when the requests do. So does a slow import, but no request runs meanwhile. */
static bool served_until_idle(const struct ledger *ledger, const struct tt_ledger_row *row)
{
	return row->ends_idle && tt_ledger_is_serving(row) &&
	       ledger->active_ns >= (row->served_until - row->busy.start_ns) / 2;
}

static int64_t peak_rise(const struct tt_series *series, const struct tt_ledger_row *row)
{
	struct tt_interval served = { row->busy.start_ns, row->served_until };

	return TT_MAX(tt_series_peak_rise(series, row->busy), tt_series_peak_rise(series, served));
}

/* False if none of its lines is known. */
static bool make_row(const struct tt_process *process, const struct account *account,
		     struct tt_ledger_row *row)
{
	struct tt_interval settled, served;
	bool known = false;

	*row = account->row;
	describe_process(process, row);
	settled = (struct tt_interval){ row->end_ns - row->settled_ns, row->end_ns };
	served = (struct tt_interval){ TT_MAX(settled.start_ns, row->busy.start_ns),
				       row->served_until };
	row->lacks_samples = row->lines[TT_LINE_RSS].basis &&
			     !tt_series_is_dense(&account->series[TT_LINE_RSS], settled);
	row->limit_bytes =
		row->place.memory == TT_MEMORY_HOST ? ledger_of(process)->limit_bytes : 0;
	row->mapped_rise = peak_rise(&account->mapped, row);
	for (enum tt_line index = 0; index < TT_LINE_COUNT; index++) {
		const struct tt_series *series = &account->series[index];
		struct tt_ledger_line *line = &row->lines[index];

		if (!line->basis)
			continue;
		known = true;
		line->slope = tt_series_slope(series);
		line->peak_rise = peak_rise(series, row);
		line->rise = tt_series_rise(series, settled);
		if (!line->rise && served_until_idle(ledger_of(process), row))
			line->rise = tt_series_rise(series, served);
	}
	return known;
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	const struct ledger *ledger = ledger_of(process);
	const struct account *host = tt_map_find(&ledger->accounts, tt_place_key(TT_HOST_PLACE));
	struct tt_ledger_row row;

	metrics->growth.known = host && ledger->sampled && make_row(process, host, &row) &&
				tt_resident_is_judged(&row);
	if (metrics->growth.known && tt_resident_grows(&row))
		metrics->growth.bytes = (uint64_t)((double)row.lines[TT_LINE_ANONYMOUS].rise *
						   TT_SECOND / (double)row.settled_ns);
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_ledger_row *a = left, *b = right;

	return TT_COMPARE(a->pid, b->pid) ?: tt_place_compare(a->place, b->place);
}

static void lower_domains(struct tt_report *report)
{
	tt_vector_each(process, &report->processes) {
		bool has_row = false;

		tt_vector_each(row, &report->ledger)
			has_row |= row->pid == process->pid;
		if (process->packs.count && !has_row)
			tt_domain_lower(&report->domains[TT_DOMAIN_LEDGER], TT_PARTIAL,
					TT_NO_LEDGER);
	}
	tt_vector_each(row, &report->ledger)
		if (report->captures.count && row->start_ns > report->captures.items[0].end_ns)
			tt_domain_lower(&report->domains[TT_DOMAIN_GROWTH], TT_PARTIAL,
					TT_LATE_LEDGER);
}

static void report_ledgers(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_ledger_row row;

	tt_map_each(const struct tt_process, process, &analysis->processes)
		tt_map_each(const struct account, account, &ledger_of(process)->accounts)
			if (ledger_of(process)->sampled && make_row(process, account, &row))
				tt_report_add(report, ledger, row);
	tt_vector_sort(&report->ledger, compare_rows);
	lower_domains(report);
}

static void destroy_process(struct tt_process *process)
{
	tt_map_clear(&ledger_of(process)->accounts);
}

const struct tt_reducer tt_ledger_reducer = {
	.items[TT_ITEM_RSS] = put_rss,
	.items[TT_ITEM_LEVEL] = put_level,
	.end = end,
	.report = report_ledgers,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
