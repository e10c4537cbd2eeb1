/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "session/sampling/tick_cost.h"

Test(tick_cost, without_a_timer_the_price_stays_as_it_was)
{
	struct tt_tick_cost cost = { 1, 2 };

	setenv("TENSORTAP_WITHOUT", "perf_events", true);
	tt_tick_cost_measure(&cost);
	cr_expect(cost.interrupt_ns == 1 && cost.refill_ns == 2);
}
