/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "session/governor/sample_rate.h"

#define WANTED (10 * TT_MILLISECOND)
#define ALLOWED 0.003

static struct tt_sample_reading totals;

/* For ten seconds, @threads run flat out. */
static void run(struct tt_sample_rate *rate, uint64_t threads, uint64_t sample_us)
{
	for (int second = 0; second < 10; second++) {
		totals.now += TT_SECOND;
		totals.running_ns += threads * TT_SECOND;
		totals.cost_ns +=
			threads * TT_SECOND / rate->period_ns * sample_us * TT_MICROSECOND;
		tt_sample_rate_update(rate, totals);
	}
}

Test(sample_rate, many_threads_are_no_reason_to_lower_it)
{
	struct tt_sample_rate rate = tt_sample_rate_start(WANTED, ALLOWED, totals);

	run(&rate, 64, 10);
	cr_expect_eq(rate.period_ns, WANTED);
	cr_expect_float_eq(rate.share, 0.001, 1e-6);
}

Test(sample_rate, costly_samples_lower_it_while_they_last)
{
	struct tt_sample_rate rate = tt_sample_rate_start(WANTED, ALLOWED, totals);

	run(&rate, 1, 100);
	cr_expect_eq(rate.period_ns, 4 * WANTED);
	cr_expect_leq(rate.share, ALLOWED);
	run(&rate, 1, 10000);
	cr_expect(tt_sample_rate_is_lowest(&rate) && rate.period_ns < TT_SECOND);
	run(&rate, 1, 10);
	cr_expect_eq(rate.period_ns, WANTED);
}

Test(sample_rate, a_small_budget_starts_lower)
{
	struct tt_sample_rate rate = tt_sample_rate_start(WANTED, ALLOWED / 10, totals);

	run(&rate, 0, 0);
	cr_expect_gt(rate.period_ns, 5 * WANTED);
}
