/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Processes run side by side, so the slowdown is not the sum of their costs. The load takes, from
 * each tenth of a second, the cost of the process that bore most in it.
 */
#include <math.h>

#include "analysis/core/stream.h"
#include "base/clock.h"

#define EPOCH (100 * TT_MILLISECOND)
#define BILLION 1e9

/* No cost item comes near this, and the sums of a damaged trace mean nothing anyway. */
#define MOST_NS 1e18

#define OP_FIELDS (TT_BIT(TT_FIELD_WALLCLOCK) | TT_BIT(TT_FIELD_OP_SELF))

/* A thread touches new lines ever more rarely as it runs: about as the root of the time. */
static uint64_t ramp(uint32_t cost, uint32_t after_ns, uint64_t away_ns)
{
	return away_ns >= after_ns ? cost : (uint64_t)(cost * sqrt((double)away_ns / after_ns));
}

/* The longer a thread has run since its last hit, the less of the kernel's path is still cached. */
static uint64_t price(const struct tt_capture_begin_item *costs, const struct tt_known_site *site,
		      uint64_t away_ns)
{
	return (site->emulated ? costs->emulated_hit_ns : costs->stepped_hit_ns) +
	       ramp(costs->cool_hit_ns, costs->cool_after_ns, away_ns) +
	       ramp(costs->cold_hit_ns, costs->cold_after_ns, away_ns);
}

/* Roots are slow, and the CPU cannot overlap them: each absence hangs on the price before it. */
static uint64_t recall_price(struct tt_analysis *analysis, const struct tt_known_site *site,
			     uint64_t away_ns)
{
	uint32_t *known;
	uint64_t cost;

	if (away_ns >= TT_SHORT_ABSENCE)
		return price(&analysis->capture, site, away_ns);
	known = &analysis->overhead.prices[site->emulated][away_ns];
	if (*known)
		return *known;
	cost = price(&analysis->capture, site, away_ns);
	*known = cost <= UINT32_MAX ? cost : 0;
	return cost;
}

static void bear(struct tt_overhead *overhead, struct tt_burden *burden, uint64_t time,
		 uint64_t cost, bool op)
{
	struct tt_burden *heaviest = &overhead->heaviest;
	uint64_t rise;

	if (time / EPOCH > heaviest->epoch)
		*heaviest = (struct tt_burden){ time / EPOCH, 0 };
	if (burden->epoch != heaviest->epoch)
		*burden = (struct tt_burden){ heaviest->epoch, 0 };
	burden->ns += cost;
	rise = burden->ns - TT_MIN(burden->ns, heaviest->ns);
	heaviest->ns += rise;
	overhead->recent.load_ns += rise;
	overhead->recent.op_load_ns += op ? rise : 0;
	overhead->load.ns += rise;
	overhead->load.op_ns += op ? rise : 0;
}

uint64_t tt_overhead_put_hit(const struct tt_hit *hit, const struct tt_known_site *site)
{
	struct tt_overhead *overhead = &hit->analysis->overhead;
	const struct tt_thread *thread = hit->thread;
	uint64_t time = hit->record->time;
	uint64_t cost = recall_price(hit->analysis, site,
				     time - TT_MIN(time, thread->seen + thread->last_cost_ns));

	overhead->recent.hits++;
	overhead->recent.ns += cost;
	overhead->total_ns += cost;
	hit->process->probe_ns += cost;
	bear(overhead, &hit->process->burden, time, cost, !site->beyond_ops);
	return cost;
}

static uint64_t scale(double amount, uint64_t part, uint64_t whole)
{
	return (uint64_t)TT_MIN(amount * ((double)part / (double)whole), MOST_NS);
}

/* Nothing tells whose hits these were, or of which kind. They are taken to be like the latest. */
int tt_overhead_put_cost(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_cost_item *data = item->data;
	struct tt_overhead *overhead = &analysis->overhead;
	uint64_t cheapest = analysis->capture.emulated_hit_ns ?: 1, hits_ns, cost;
	struct tt_mix mix;

	if (overhead->recent.ns)
		overhead->priced = overhead->recent;
	overhead->recent = (struct tt_mix){ 0 };
	mix = overhead->priced.ns ? overhead->priced : (struct tt_mix){ 1, cheapest, cheapest, 0 };
	hits_ns = scale((double)data->hits, mix.ns, mix.hits);
	cost = hits_ns + data->stacks_ns;
	overhead->took_stacks |= data->stacks_ns > 0;
	overhead->total_ns += cost + data->linking_ns;
	overhead->load.ns += scale((double)cost, mix.load_ns, mix.ns) + data->linking_ns;
	overhead->load.op_ns += scale((double)hits_ns, mix.op_load_ns, mix.ns);
	return 0;
}

struct tt_load tt_analysis_load(const struct tt_analysis *analysis)
{
	return analysis->overhead.load;
}

static int add_period(struct tt_budget_row *row, const struct tt_level_item *level, uint64_t end)
{
	struct tt_cut_row cut = { level->time, TT_MAX(end, level->time),
				  level->level == TT_LEVEL_PAUSED };
	uint64_t length = cut.end_ns - cut.start_ns;

	row->span_ns += length;
	row->seen_ns += cut.paused ? 0 : length;
	if (level->level == TT_LEVEL_FULL) {
		row->ops_seen_ns += length;
		return 0;
	}
	row->pauses += cut.paused;
	if (row->cuts.count < TT_MAX_ROWS)
		return tt_vector_push(&row->cuts, cut);
	row->unlisted_cuts++;
	return 0;
}

/* An op that is open when they are shed has no end, and the time without them is no stall. */
static int interrupt_ops(struct tt_analysis *analysis)
{
	int result = 0;

	tt_wallclock_stop(&analysis->wallclock);
	tt_map_each(struct tt_process, process, &analysis->processes) {
		tt_wallclock_stop(&process->wallclock);
		result = tt_calls_drop_ops(analysis, process) ?: result;
	}
	return result;
}

int tt_overhead_put_level(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_level_item *data = item->data;
	struct tt_overhead *overhead = &analysis->overhead;
	int result;

	if (data->level > TT_LEVEL_OVER || !data->allowed)
		return -EBADMSG;
	result = tt_observed(analysis, tt_observe_level(analysis, data->time));
	if (result)
		return result;
	if (overhead->running && add_period(&overhead->row, &overhead->level, data->time))
		return -ENOMEM;
	if (!overhead->running)
		analysis->window_start = data->time;
	/* No capture is open whose end would close them. */
	if (data->level == TT_LEVEL_OVER && !analysis->capturing)
		tt_map_each(struct tt_process, process, &analysis->processes)
			tt_ledger_close(process);
	overhead->allowed = data->allowed;
	overhead->running = data->level != TT_LEVEL_OVER;
	overhead->level = *data;
	overhead->had_ops |= data->level == TT_LEVEL_FULL;
	if (data->level == TT_LEVEL_PAUSED) {
		overhead->thinned = TT_ALL_FIELDS;
		overhead->paused_before = true;
	}
	if (data->level == TT_LEVEL_NO_OPS)
		overhead->thinned |= OP_FIELDS;
	if (data->level > TT_LEVEL_NO_OPS)
		return 0;
	overhead->ops_from = data->level == TT_LEVEL_FULL ? data->time : UINT64_MAX;
	return interrupt_ops(analysis);
}

void tt_overhead_forget_prices(struct tt_overhead *overhead)
{
	memset(overhead->prices, 0, sizeof(overhead->prices));
}

/* The first stays, since moments are told from its start. */
void tt_overhead_trim_captures(struct tt_analysis *analysis)
{
	if (!analysis->overhead.allowed || analysis->captures.count < TT_MAX_ROWS)
		return;
	tt_vector_remove(&analysis->captures, 1);
	analysis->overhead.row.unlisted_captures++;
}

struct tt_coverage tt_overhead_coverage(const struct tt_overhead *overhead, enum tt_field field)
{
	struct tt_coverage coverage = { .status = TT_PARTIAL };

	if (!(overhead->thinned & TT_BIT(field))) {
		coverage.status = TT_EXACT;
	} else if (field == TT_FIELD_OP_SELF && !overhead->had_ops) {
		coverage.status = TT_UNAVAILABLE;
		coverage.reason =
			"ops did not fit in --max-overhead; raise it, or record for longer";
	} else if (overhead->paused_before) {
		coverage.reason = "the capture was paused at times, to hold --max-overhead";
	} else {
		coverage.reason = "ops were shed for a time, to hold --max-overhead";
	}
	return coverage;
}

/* A pack's advice knows nothing of the capture, and a budget refuses this option. */
static void withdraw_advice(struct tt_coverage *kernels)
{
	if (strstr(kernels->reason, "--device-timing"))
		kernels->reason = "these kernels are not timed under --max-overhead, which cannot "
				  "tell what their collector would cost";
}

int tt_overhead_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	const struct tt_overhead *overhead = &analysis->overhead;
	struct tt_budget_row *row = &report->budget;
	uint64_t span = 0;

	*row = overhead->row;
	row->allowed = overhead->allowed / BILLION;
	row->ends_without_ops = tt_overhead_lacks_ops(overhead);
	if (overhead->allowed)
		withdraw_advice(&report->coverage[TT_FIELD_KERNEL]);
	memset(&row->cuts, 0, sizeof(row->cuts));
	tt_vector_each(cut, &overhead->row.cuts)
		if (tt_vector_push(&row->cuts, *cut))
			return -ENOMEM;
	/* An open period lasts as far as the stream has come. */
	if (overhead->running && add_period(row, &overhead->level, analysis->followed_at))
		return -ENOMEM;
	tt_vector_each(capture, &report->captures)
		span += capture->end_ns - capture->start_ns;
	report->quality.estimated_overhead_ns = overhead->total_ns;
	report->quality.took_stacks = overhead->took_stacks;
	report->quality.ran_collector = overhead->ran_collector;
	report->quality.load_ns = overhead->load.ns;
	report->quality.span_ns = overhead->allowed ? row->span_ns : span;
	return 0;
}
