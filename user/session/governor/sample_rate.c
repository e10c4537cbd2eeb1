/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/governor/sample_rate.h"

#include "base/clock.h"

/* On the high side. Until it is measured, and for a target that turns busy at once. */
#define SAMPLE_COST (20.0 * TT_MICROSECOND)

#define INTERVAL (500 * TT_MILLISECOND)
#define MOST_LOWERING 8

struct tt_sample_rate tt_sample_rate_start(uint64_t wanted_ns, double allowed,
					   struct tt_sample_reading reading)
{
	uint64_t period_ns = TT_MAX(wanted_ns, (uint64_t)(SAMPLE_COST / allowed));

	return (struct tt_sample_rate){ .period_ns = period_ns,
					.allowed = allowed,
					.shortest_ns = period_ns,
					.last = reading };
}

bool tt_sample_rate_is_lowest(const struct tt_sample_rate *rate)
{
	return rate->period_ns >= MOST_LOWERING * rate->shortest_ns;
}

/* It halves and doubles, with a gap in between, since each change is made in every thread. */
void tt_sample_rate_update(struct tt_sample_rate *rate, struct tt_sample_reading reading)
{
	uint64_t elapsed = reading.now - rate->last.now;

	if (elapsed < INTERVAL)
		return;
	rate->share = (double)(reading.cost_ns - rate->last.cost_ns) /
		      (double)TT_MAX(elapsed, reading.running_ns - rate->last.running_ns);
	rate->last = reading;
	if (rate->share > rate->allowed && !tt_sample_rate_is_lowest(rate))
		rate->period_ns *= 2;
	else if (rate->share < rate->allowed / 3 && rate->period_ns > rate->shortest_ns)
		rate->period_ns /= 2;
}
