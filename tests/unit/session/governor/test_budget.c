/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The policy against a simulated target, whose probes go on costing for a while after a cut. */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "session/governor/budget.h"

#define TICK (200 * TT_MILLISECOND)
#define LAG (15 * TT_MILLISECOND)
#define OP_SITES_NS (5 * TT_MILLISECOND)
#define OTHER_SITES_NS (100 * TT_MICROSECOND)

static struct {
	struct tt_budget budget;
	uint64_t op_sites_ns;
	double sampling; /* its share of the time */
	uint64_t now, spent, owed_hits, owed_op_hits, owed_linking;
	uint64_t at_level[TT_LEVEL_OVER];
	unsigned int entered[TT_LEVEL_OVER];
} peer;

static void start(double share, uint64_t op_sites_ns)
{
	memset(&peer, 0, sizeof(peer));
	peer.now = TT_SECOND;
	peer.budget = tt_budget_start(share, peer.now);
	peer.op_sites_ns = op_sites_ns;
	peer.owed_linking = op_sites_ns + OTHER_SITES_NS;
}

static void pay(enum tt_level level, double ops, double others, uint64_t time)
{
	uint64_t op_hits = level == TT_LEVEL_FULL ? (uint64_t)(ops * (double)time) : 0;

	peer.owed_op_hits += op_hits;
	peer.owed_hits +=
		op_hits + (level == TT_LEVEL_PAUSED ? 0 : (uint64_t)(others * (double)time));
}

/* @ops and @others are the shares of the time that their probes take while they are in. */
static void run(uint64_t length, double ops, double others)
{
	for (uint64_t end = peer.now + length; peer.now < end;) {
		uint64_t step =
			TT_MIN(TT_MIN(tt_budget_timeout(&peer.budget), TICK), end - peer.now);
		uint64_t sampling_ns = (uint64_t)(peer.sampling * (double)step);
		enum tt_level from = peer.budget.level, to;

		pay(from, ops, others, step);
		peer.now += step;
		peer.at_level[from] += step;
		peer.spent += peer.owed_hits + peer.owed_linking + sampling_ns;
		to = tt_budget_decide(
			&peer.budget,
			&(struct tt_budget_reading){ peer.now, peer.owed_hits, peer.owed_op_hits,
						     peer.owed_linking, peer.op_sites_ns,
						     OTHER_SITES_NS, sampling_ns });
		peer.owed_hits = peer.owed_op_hits = peer.owed_linking = 0;
		if (to == from)
			continue;
		peer.entered[to]++;
		if (from == TT_LEVEL_FULL || to == TT_LEVEL_FULL)
			peer.owed_linking += peer.op_sites_ns;
		if (from == TT_LEVEL_PAUSED || to == TT_LEVEL_PAUSED)
			peer.owed_linking += OTHER_SITES_NS;
		if (to > from)
			pay(from, ops, to == TT_LEVEL_PAUSED ? others : 0, LAG);
	}
}

static double spent_share(void)
{
	return (double)peer.spent / (double)(peer.now - TT_SECOND);
}

Test(budget, leaves_a_cheap_target_alone)
{
	start(0.02, OP_SITES_NS);
	run(3600 * TT_SECOND, 0.008, 0.004);
	cr_assert_eq(peer.at_level[TT_LEVEL_FULL], 3600 * TT_SECOND);
}

Test(budget, does_not_shed_what_is_costly_only_to_attach)
{
	start(0.02, 45 * TT_MILLISECOND);
	run(60 * TT_SECOND, 0.001, 0.001);
	cr_assert_eq(peer.at_level[TT_LEVEL_FULL], 60 * TT_SECOND);
}

Test(budget, sheds_ops_and_keeps_the_rest_whole)
{
	start(0.02, OP_SITES_NS);
	run(3600 * TT_SECOND, 0.5, 0.005);
	cr_assert_eq(peer.entered[TT_LEVEL_PAUSED], 0);
	cr_assert_leq(spent_share(), 0.02);
	/* Tries at ops go on, about once a minute in the end. */
	cr_assert(peer.entered[TT_LEVEL_FULL] > 30 && peer.entered[TT_LEVEL_FULL] < 70);
}

Test(budget, holds_from_five_seconds_on_whatever_the_cost)
{
	static const double shares[] = { 0.01, 0.02, 0.1 }, costs[] = { 0.03, 0.2, 0.5, 0.95 };

	for (size_t i = 0; i < TT_ARRAY_SIZE(shares) * TT_ARRAY_SIZE(costs); i++) {
		double share = shares[i % TT_ARRAY_SIZE(shares)],
		       cost = costs[i / TT_ARRAY_SIZE(shares)];

		start(share, OP_SITES_NS);
		run(5 * TT_SECOND, cost / 2, cost / 2);
		for (int tick = 0; tick < 1000; tick++) {
			cr_assert_leq(spent_share(), share, "%g at a cost of %g, tick %d", share,
				      cost, tick);
			run(TICK / 2, cost / 2, cost / 2);
		}
	}
}

Test(budget, uses_most_of_what_it_has)
{
	start(0.02, OP_SITES_NS);
	run(600 * TT_SECOND, 0.2, 0.2);
	cr_assert_geq(spent_share(), 0.0125);
	cr_assert_geq(peer.at_level[TT_LEVEL_NO_OPS], 25 * TT_SECOND);
}

Test(budget, comes_back_when_the_target_is_cheap_again)
{
	start(0.02, OP_SITES_NS);
	run(3600 * TT_SECOND, 0.3, 0.3);
	run(10 * TT_SECOND, 0.3, 0.001);
	peer.entered[TT_LEVEL_PAUSED] = 0;
	run(600 * TT_SECOND, 0.3, 0.001);
	cr_assert_eq(peer.entered[TT_LEVEL_PAUSED], 0);
	run(70 * TT_SECOND, 0.001, 0.001);
	cr_assert_eq(peer.budget.level, TT_LEVEL_FULL);
}

Test(budget, lets_a_quiet_hour_pay_for_seconds_only)
{
	start(0.02, OP_SITES_NS);
	run(3600 * TT_SECOND, 0, 0);
	peer.spent = 0;
	run(60 * TT_SECOND, 0.3, 0.3);
	cr_assert_leq(peer.spent, 60 * TT_SECOND / 50);
}

Test(budget, has_no_ops_to_shed_where_there_are_none)
{
	start(0.02, 0);
	run(60 * TT_SECOND, 0, 0.5);
	cr_assert_eq(peer.entered[TT_LEVEL_NO_OPS], 0);
	cr_assert_gt(peer.entered[TT_LEVEL_PAUSED], 5);
}

Test(budget, skipes_ops_that_a_short_capture_cannot_pay_for)
{
	const uint64_t trial = 10 * TT_MILLISECOND;

	start(0.02, 0);
	cr_assert_not(tt_budget_skip_sites(&peer.budget, 40 * TT_MILLISECOND));
	cr_assert_not(tt_budget_skip_hits(&peer.budget, trial / 40, trial));
	cr_assert(tt_budget_skip_hits(&peer.budget, trial / 4, trial));
	start(0.01, 0);
	cr_assert(tt_budget_skip_sites(&peer.budget, 40 * TT_MILLISECOND));
	cr_assert_eq(peer.budget.level, TT_LEVEL_NO_OPS);
}

Test(budget, probes_get_what_sampling_leaves)
{
	start(0.01, OP_SITES_NS);
	peer.sampling = tt_budget_sampling_share(0.01);
	run(600 * TT_SECOND, 0.3, 0.005);
	cr_expect_leq(spent_share(), 0.007);
	cr_expect_gt(peer.at_level[TT_LEVEL_PAUSED], 100 * TT_SECOND);
	cr_expect_gt(peer.at_level[TT_LEVEL_NO_OPS], 300 * TT_SECOND);
}

Test(budget, sampling_that_was_over_it_leaves_no_debt)
{
	start(0.01, OP_SITES_NS);
	peer.sampling = 0.05;
	run(600 * TT_SECOND, 0, 0.002);
	cr_expect_eq(peer.budget.level, TT_LEVEL_PAUSED);
	peer.sampling = 0;
	run(10 * TT_SECOND, 0, 0.002);
	cr_expect_neq(peer.budget.level, TT_LEVEL_PAUSED);
}
