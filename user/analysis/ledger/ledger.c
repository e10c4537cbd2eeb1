/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each sample of a process's RSS is the moment at which its usages are read too. */
#include "analysis/ledger/ledger.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/heap/heap.h"
#include "analysis/ledger/history.h"
#include "analysis/ledger/resident.h"
#include "analysis/ledger/workload.h"
#include "analysis/memory/memory.h"
#include "model/growth.h"

/* No machine has as much, and the sums of a damaged trace cannot overflow. */
#define MOST_BYTES (UINT64_C(1) << 56)

#define SHORTEST_BATCH (300 * TT_MILLISECOND)

struct trends {
	struct tt_series lines[TT_LINE_COUNT];
	struct tt_series mapped; /* of the host */
};

struct account {
	struct tt_ledger_row row;
	struct trends *trends; /* NULL after an exit, when the row has all that they showed */
	int64_t first_mapped;
	uint32_t pack; /* whose totals these are, plus 1; or 0 */
};

struct ledger {
	struct tt_map accounts; /* by place */
	struct tt_workload work;
	uint64_t limit_bytes;
	bool has_mappings; /* its segments are libc's, and no pool */
	bool closed;	   /* the next entry begins it anew */
};

TT_PROCESS_STATE(ledger, struct ledger, ledger_of);

static int64_t bounded(uint64_t bytes)
{
	return (int64_t)TT_MIN(bytes, MOST_BYTES);
}

static void clear_accounts(struct ledger *ledger)
{
	tt_map_each(struct account, account, &ledger->accounts)
		free(account->trends);
	tt_map_clear(&ledger->accounts);
}

static void reopen(struct ledger *ledger)
{
	if (!ledger->closed)
		return;
	clear_accounts(ledger);
	*ledger = (struct ledger){ 0 };
}

static struct account *obtain(struct ledger *ledger, struct tt_place place)
{
	struct account *account =
		tt_map_obtain(&ledger->accounts, tt_place_key(place), sizeof(*account));

	if (!account)
		return NULL;
	account->row.place = place;
	account->trends = account->trends ?: calloc(1, sizeof(*account->trends));
	return account->trends ? account : NULL;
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
		account->trends->lines[line] = (struct tt_series){ 0 };
	enter(&account->row.lines[line], TT_LEDGER_ABSOLUTE, bounded(bytes));
	return tt_history_put_total(process, place, line, bounded(bytes));
}

static void read_unsized_frees(const struct ledger *ledger, struct tt_ledger_line *line,
			       struct tt_usage *usage)
{
	uint64_t age = ledger->work.end - ledger->work.start;
	uint64_t frees = usage->unsized_frees - TT_MIN(usage->unsized_frees, line->unsized_frees);

	if (frees && age >= SHORTEST_BATCH &&
	    usage->recent_longest_life_ms >= age / TT_MILLISECOND * 3 / 4) {
		line->batch_end_ns = ledger->work.end;
	} else if (frees) {
		line->evictions += frees;
		line->evicted_ns = ledger->work.end;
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
	tt_series_add(&host->trends->mapped, sample->time, bounded(sample->mapped_bytes));
	enter(&lines[TT_LINE_RSS], TT_LEDGER_ABSOLUTE, bounded(sample->bytes));
	enter(&lines[TT_LINE_ANONYMOUS], TT_LEDGER_ABSOLUTE, bounded(sample->anonymous_bytes));
	if (sample->shared_bytes)
		enter(&lines[TT_LINE_SHARED], TT_LEDGER_ABSOLUTE,
		      bounded(sample->shared_bytes - 1));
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
		struct tt_series *series = &account->trends->lines[index];

		if (!line->basis)
			continue;
		/* A figure that turns up late had not moved before. */
		if (!series->count && ledger->work.start < ledger->work.end)
			tt_series_add(series, ledger->work.start, line->start);
		tt_series_add(series, ledger->work.end, line->end);
		tt_series_forget(series, ledger->work.start);
	}
	tt_series_forget(&account->trends->mapped, ledger->work.start);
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
	if (sample->time < ledger->work.end)
		return 0;
	reopen(ledger);
	if (read_usages(process))
		return -ENOMEM;
	tt_workload_sample(&ledger->work, process, sample->time);
	ledger->limit_bytes = sample->limit_bytes;
	enter_resident(process, sample);
	tt_map_each(struct account, account, &ledger->accounts)
		extend_series(ledger, account);
	if (!analysis->capturing)
		return 0;
	return tt_history_put_sample(process, sample->time, bounded(sample->bytes));
}

static int64_t peak_rise(const struct tt_series *series, const struct tt_ledger_row *row)
{
	struct tt_interval served = { row->busy.start_ns, row->served_until };

	return TT_MAX(tt_series_peak_rise(series, row->busy), tt_series_peak_rise(series, served));
}

/* What a program frees as it exits says nothing of how it ran. */
static int64_t rise_until_exit(const struct account *account, enum tt_line index,
			       struct tt_interval settled)
{
	uint64_t peak = tt_series_peak_time(&account->trends->lines[TT_LINE_RSS]);
	struct tt_series series = tt_series_until(&account->trends->lines[index], peak);

	if (peak + TT_LONGEST_EXIT < settled.end_ns || peak < settled.start_ns + TT_SHORTEST_WINDOW)
		return 0;
	return tt_series_rise(&series, (struct tt_interval){ settled.start_ns, peak });
}

static struct tt_interval settled_time(const struct tt_ledger_row *row)
{
	return (struct tt_interval){ row->end_ns - row->settled_ns, row->end_ns };
}

static struct tt_interval served_time(const struct tt_process *process,
				      const struct tt_ledger_row *row)
{
	struct tt_interval settled = settled_time(row);

	if (!tt_workload_served_until_idle(&ledger_of(process)->work, row))
		return settled;
	return (struct tt_interval){ TT_MAX(settled.start_ns, row->busy.start_ns),
				     row->served_until };
}

/* @row has been described. */
static void measure_trends(const struct tt_process *process, const struct account *account,
			   struct tt_ledger_row *row)
{
	struct tt_interval settled = settled_time(row), served = served_time(process, row);

	row->lacks_samples = row->lines[TT_LINE_RSS].basis &&
			     !tt_series_is_dense(&account->trends->lines[TT_LINE_RSS], settled);
	row->mapped_rise = peak_rise(&account->trends->mapped, row);
	for (enum tt_line index = 0; index < TT_LINE_COUNT; index++) {
		const struct tt_series *series = &account->trends->lines[index];
		struct tt_ledger_line *line = &row->lines[index];

		if (!line->basis)
			continue;
		line->slope = tt_series_slope(series);
		line->peak_rise = peak_rise(series, row);
		line->rise = tt_series_rise(series, settled) ?: tt_series_rise(series, served);
		if (!line->rise && process->exited)
			line->rise = rise_until_exit(account, index, settled);
	}
}

/* The trends are most of what a process takes, and a thousand that have exited are kept. */
static void drop_trends(struct tt_process *process)
{
	tt_map_each(struct account, account, &ledger_of(process)->accounts) {
		if (!account->trends)
			continue;
		tt_workload_describe(&ledger_of(process)->work, process, &account->row);
		measure_trends(process, account, &account->row);
		tt_free(&account->trends);
	}
}

/* Takes the last figures from the usages. Only a pause of the same program goes on. */
static int end(struct tt_process *process, enum tt_end why)
{
	struct ledger *ledger = ledger_of(process);
	bool open = ledger->work.sampled && !ledger->closed;

	if (open)
		tt_workload_read(&ledger->work, process);
	ledger->closed |= why == TT_END_EXEC || why == TT_END_EXIT ||
			  !tt_levels_paused(&process->analysis->levels);
	if (open && read_usages(process))
		return -ENOMEM;
	if (why == TT_END_EXIT)
		drop_trends(process);
	return 0;
}

/* A window may end in a pause, and then no capture is open whose end would close the ledgers. */
static int put_level(const struct tt_input *input)
{
	if (!input->analysis->levels.running && !input->analysis->capturing)
		tt_map_each(struct tt_process, process, &input->analysis->processes)
			ledger_of(process)->closed = true;
	return 0;
}

struct tt_interval tt_ledger_busy_time(const struct tt_process *process)
{
	return tt_workload_busy_time(&ledger_of(process)->work);
}

uint64_t tt_ledger_served_until(const struct tt_process *process)
{
	return tt_workload_served_until(&ledger_of(process)->work);
}

/* False if none of its lines is known. @report, for its strings, may be NULL. */
static bool make_row(const struct tt_process *process, const struct account *account,
		     struct tt_ledger_row *row, struct tt_report *report)
{
	bool known = false;

	*row = account->row;
	tt_workload_describe(&ledger_of(process)->work, process, row);
	if (account->trends)
		measure_trends(process, account, row);
	row->limit_bytes =
		row->place.memory == TT_MEMORY_HOST ? ledger_of(process)->limit_bytes : 0;
	for (enum tt_line index = 0; index < TT_LINE_COUNT; index++)
		known |= row->lines[index].basis != TT_LEDGER_UNKNOWN;
	if (row->lines[TT_LINE_RSS].basis)
		tt_resident_fill_outlook(process, served_time(process, row), row, report);
	return known;
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	const struct ledger *ledger = ledger_of(process);
	const struct account *host = tt_map_find(&ledger->accounts, tt_place_key(TT_HOST_PLACE));
	struct tt_ledger_row row;

	metrics->growth.known = host && ledger->work.sampled &&
				make_row(process, host, &row, NULL) && tt_resident_is_judged(&row);
	if (metrics->growth.known && tt_resident_grows(&row))
		metrics->growth.bytes = (uint64_t)((double)row.lines[TT_LINE_ANONYMOUS].rise *
						   TT_SECOND / (double)row.settled_ns);
	/* An alert must not fire for a warm-up. */
	if (metrics->growth.bytes ||
	    (metrics->growth.known &&
	     row.outlook.kind_growth[TT_RESIDENT_SHARED] >= TT_LEAST_GROWTH))
		metrics->outlook = row.outlook;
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
			if (ledger_of(process)->work.sampled &&
			    make_row(process, account, &row, report))
				tt_report_add(report, ledger, row);
	tt_vector_sort(&report->ledger, compare_rows);
	if (report->ledger.count)
		tt_outlooks_project(&report->ledger.items->outlook, report->ledger.count,
				    sizeof(row));
	lower_domains(report);
}

static void destroy_process(struct tt_process *process)
{
	clear_accounts(ledger_of(process));
}

const struct tt_reducer tt_ledger_reducer = {
	.items[TT_ITEM_RSS] = put_rss,
	.items[TT_ITEM_LEVEL] = put_level,
	.end = end,
	.report = report_ledgers,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
