/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Processes run side by side, so the slowdown is not the sum of their costs. The load takes, from
 * each tenth of a second, the cost of the process that paid most in it.
 */
#include "analysis/core/cost.h"

#include <math.h>

#include "base/clock.h"

#define EPOCH (100 * TT_MILLISECOND)

/* No cost item comes near this, and the sums of a damaged trace mean nothing anyway. */
#define MOST_NS 1e18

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
static uint64_t recall_price(struct tt_cost *cost, const struct tt_known_site *site,
			     uint64_t away_ns)
{
	uint16_t *known;
	uint64_t ns;

	if (away_ns >= TT_SHORT_ABSENCE)
		return price(&cost->rates, site, away_ns);
	known = &cost->prices[site->emulated][away_ns];
	if (*known)
		return *known;
	ns = price(&cost->rates, site, away_ns);
	*known = ns <= UINT16_MAX ? ns : 0;
	return ns;
}

void tt_cost_set_rates(struct tt_cost *cost, const struct tt_capture_begin_item *rates)
{
	cost->rates = *rates;
	memset(cost->prices, 0, sizeof(cost->prices));
}

void tt_cost_add(struct tt_cost *cost, struct tt_epoch_cost *paid, const struct tt_known_site *site,
		 uint64_t time, uint64_t ns)
{
	struct tt_epoch_cost *heaviest = &cost->heaviest;
	uint64_t rise;

	cost->recent.ns += ns;
	cost->total_ns += ns;
	if (time / EPOCH > heaviest->epoch)
		*heaviest = (struct tt_epoch_cost){ time / EPOCH, 0 };
	if (paid->epoch != heaviest->epoch)
		*paid = (struct tt_epoch_cost){ heaviest->epoch, 0 };
	paid->ns += ns;
	rise = paid->ns - TT_MIN(paid->ns, heaviest->ns);
	heaviest->ns += rise;
	cost->recent.load_ns += rise;
	cost->recent.op_load_ns += site->beyond_ops ? 0 : rise;
	cost->load.ns += rise;
	cost->load.op_ns += site->beyond_ops ? 0 : rise;
}

uint64_t tt_cost_add_hit(struct tt_cost *cost, struct tt_epoch_cost *paid,
			 const struct tt_known_site *site, uint64_t time, uint64_t away_ns)
{
	uint64_t ns = recall_price(cost, site, away_ns);

	cost->recent.hits++;
	tt_cost_add(cost, paid, site, time, ns);
	return ns;
}

static uint64_t scale(double amount, uint64_t part, uint64_t whole)
{
	return (uint64_t)TT_MIN(amount * ((double)part / (double)whole), MOST_NS);
}

/* Nothing tells whose hits these were, or of which kind. They are taken to be like the latest. */
void tt_cost_add_unrecorded(struct tt_cost *cost, const struct tt_cost_item *data)
{
	uint64_t cheapest = cost->rates.emulated_hit_ns ?: 1, hits_ns, ns;
	struct tt_hit_mix mix;

	if (cost->recent.ns)
		cost->priced = cost->recent;
	cost->recent = (struct tt_hit_mix){ 0 };
	mix = cost->priced.ns ? cost->priced : (struct tt_hit_mix){ 1, cheapest, cheapest, 0 };
	hits_ns = scale((double)data->hits, mix.ns, mix.hits);
	ns = hits_ns + data->stacks_ns;
	cost->took_stacks |= data->stacks_ns > 0;
	cost->total_ns += ns + data->linking_ns;
	cost->load.ns += scale((double)ns, mix.load_ns, mix.ns) + data->linking_ns;
	cost->load.op_ns += scale((double)hits_ns, mix.op_load_ns, mix.ns);
}
