/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/governor/budget.h"

#include <math.h>

#include "base/clock.h"

/* The true cost may be one and a half times the estimate. */
#define MARGIN (2.0 / 3)

/* Amounts of credit, as the time that earns them. */
#define ADVANCE (3.0 * TT_SECOND) /* at the start, and earned back first */
#define SAVINGS (4.0 * TT_SECOND) /* the most, or a quiet hour would pay for a costly minute */
#define SLICE (1.5 * TT_SECOND)	  /* the least that ends a pause */
#define BURST (0.25 * TT_SECOND)  /* an excess that is not yet a trend */

/* The kernel waits for a grace period before it takes the first breakpoint out. */
#define LAG (10.0 * TT_MILLISECOND)

#define SHORTEST_TIMEOUT (2 * TT_MILLISECOND)
#define FIRST_OPS_DELAY (2 * TT_SECOND)
#define LAST_OPS_DELAY (64 * TT_SECOND)

/* The shortest that must hold its budget. */
#define SHORT_CAPTURE (5.0 * TT_SECOND)

/* A short trial may have met a burst, so it takes this many times the budget to convince. */
#define HOPELESS 4

struct tt_budget tt_budget_start(double share, uint64_t now)
{
	return (struct tt_budget){
		.level = TT_LEVEL_FULL,
		.rate = share * MARGIN,
		.now = now,
		.earns_from = now + (uint64_t)ADVANCE,
		.credit = share * MARGIN * ADVANCE,
		.kept = share * MARGIN * ADVANCE / 2,
		.ops_changed_at = now,
	};
}

double tt_budget_sampling_share(double share)
{
	return share * MARGIN / 2;
}

/* Ops that did not last as long as they had been away stay away for twice as long. */
static void suspend_ops(struct tt_budget *budget)
{
	bool lasted = budget->now - budget->ops_changed_at > budget->ops_delay;

	budget->ops_delay = lasted ? 0 : TT_MIN(2 * budget->ops_delay, LAST_OPS_DELAY);
	budget->ops_delay = TT_MAX(budget->ops_delay, FIRST_OPS_DELAY);
	budget->ops_changed_at = budget->now;
	budget->level = TT_LEVEL_NO_OPS;
}

static bool skip_ops_if(struct tt_budget *budget, bool costly)
{
	if (costly)
		suspend_ops(budget);
	return costly;
}

/* They must come out again too. */
uint64_t tt_budget_site_allowance(const struct tt_budget *budget)
{
	return (uint64_t)(budget->rate / MARGIN * SHORT_CAPTURE / 2);
}

bool tt_budget_skip_sites(struct tt_budget *budget, uint64_t op_sites_ns)
{
	return skip_ops_if(budget, op_sites_ns > tt_budget_site_allowance(budget));
}

bool tt_budget_skip_hits(struct tt_budget *budget, uint64_t hits_ns, uint64_t trial_ns)
{
	return skip_ops_if(budget, (double)hits_ns > HOPELESS * budget->rate * (double)trial_ns);
}

/* Half of it is enough for ops to go in and out. */
static double ops_price(const struct tt_budget *budget, const struct tt_budget_reading *reading)
{
	return fmax(budget->rate * SAVINGS, 4.0 * (double)reading->op_sites_ns);
}

static double add_excess(const struct tt_budget *budget, double excess, uint64_t spent,
			 double elapsed)
{
	excess += (double)spent - budget->rate * elapsed;
	return fmin(fmax(excess, 0), 2 * budget->rate * BURST);
}

static void account(struct tt_budget *budget, const struct tt_budget_reading *reading,
		    double elapsed)
{
	uint64_t from = TT_MAX(budget->now, budget->earns_from);
	/* It may leave probes nothing, but no debt that would keep them out afterwards. */
	uint64_t sampling_ns = TT_MIN(reading->sampling_ns, (uint64_t)(budget->rate * elapsed));
	uint64_t spent = reading->hits_ns + sampling_ns;

	budget->credit += budget->rate * (double)(reading->now - TT_MIN(from, reading->now));
	budget->credit -= (double)(spent + reading->linking_ns);
	budget->credit =
		fmin(budget->credit, fmax(ops_price(budget, reading), budget->slice_price));
	budget->excess = add_excess(budget, budget->excess, spent, elapsed);
	budget->excess_without_ops = add_excess(budget, budget->excess_without_ops,
						spent - reading->op_hits_ns, elapsed);
	budget->now = reading->now;
}

/* What is still to pay once it is decided that probes come out. */
static double cost_of_leaving(uint64_t sites_ns, uint64_t hits_ns, double elapsed)
{
	return (double)sites_ns + LAG * fmin((double)hits_ns / elapsed, 1);
}

static void consider_cuts(struct tt_budget *budget, const struct tt_budget_reading *reading,
			  double elapsed)
{
	double burst = budget->rate * BURST;
	double others = cost_of_leaving(reading->other_sites_ns,
					reading->hits_ns - reading->op_hits_ns, elapsed);
	double ops = cost_of_leaving(reading->op_sites_ns, reading->op_hits_ns, elapsed);

	if (budget->level == TT_LEVEL_FULL && reading->op_sites_ns && budget->excess > burst &&
	    budget->credit < budget->kept + ops + others)
		suspend_ops(budget);
	if (budget->excess_without_ops > burst && budget->credit < others) {
		if (budget->level == TT_LEVEL_FULL && reading->op_sites_ns)
			suspend_ops(budget);
		/* Going in costs as much as coming out, and a slice must outweigh both. */
		budget->slice_price = fmax(budget->rate * SLICE, 4 * others);
		budget->level = TT_LEVEL_PAUSED;
	}
}

/* What ops would cost cannot be told while they are out, so they are tried. */
static void consider_ops(struct tt_budget *budget, const struct tt_budget_reading *reading)
{
	double price = ops_price(budget, reading);

	if (budget->credit < price || budget->now - budget->ops_changed_at < budget->ops_delay)
		return;
	budget->level = TT_LEVEL_FULL;
	budget->ops_changed_at = budget->now;
	/* A try that fails must not cost the other probes a pause. */
	budget->kept = price / 2;
}

enum tt_level tt_budget_decide(struct tt_budget *budget, const struct tt_budget_reading *reading)
{
	double elapsed = fmax((double)(reading->now - budget->now), 1);

	account(budget, reading, elapsed);
	if (budget->level == TT_LEVEL_PAUSED) {
		if (budget->credit >= budget->slice_price)
			budget->level = reading->op_sites_ns ? TT_LEVEL_NO_OPS : TT_LEVEL_FULL;
		return budget->level;
	}
	consider_cuts(budget, reading, elapsed);
	if (budget->level == TT_LEVEL_NO_OPS && budget->excess_without_ops <= 0)
		consider_ops(budget, reading);
	return budget->level;
}

uint64_t tt_budget_timeout(const struct tt_budget *budget)
{
	double spare = budget->credit - (budget->level == TT_LEVEL_FULL ? budget->kept : 0);

	if (budget->level == TT_LEVEL_PAUSED)
		return UINT64_MAX;
	return TT_MAX((uint64_t)fmax(spare / 4, budget->rate * BURST), SHORTEST_TIMEOUT);
}
