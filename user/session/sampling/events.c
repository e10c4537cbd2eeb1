/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/events.h"

#include "base/clock.h"
#include "session/sampling/pipeline.h"

/*
 * A thread's first tick comes after a whole period. Once the threads that end within two take one
 * part in this many of a CPU, timers run faster for a while, and a sample takes several ticks.
 */
#define BRIEF_SHARE 20
#define QUICK_TIMER (997 * TT_MICROSECOND)
#define QUICK_TIME (10 * TT_SECOND)

#define LEAST_DUTY (1.0 / 32)

void tt_event_policy_count(struct tt_event_policy *policy, const struct tt_reading *reading,
			   uint64_t period_ns)
{
	policy->switches += reading->new_switches;
	policy->running_ns += reading->new_running;
	if (reading->occasion == TT_AT_EXIT && reading->times.running < 2 * period_ns)
		policy->brief_ns += reading->times.running;
}

struct tt_event_setting tt_event_policy_decide(struct tt_event_policy *policy, uint64_t now,
					       uint64_t period_ns, double allowed)
{
	uint64_t span = now - policy->updated_at;
	double affordable = allowed * (double)TT_MAX(span, policy->running_ns);
	double cost = (double)(policy->switches * TT_SWITCH_COST);
	struct tt_event_setting setting = { .timer_ns = period_ns, .duty = 1 };

	if (policy->brief_ns > span / BRIEF_SHARE)
		policy->quick_until = now + QUICK_TIME;
	if (now < policy->quick_until)
		setting.timer_ns = TT_MIN(period_ns, QUICK_TIMER);
	if (cost > affordable)
		setting.duty = TT_MAX(affordable / cost, LEAST_DUTY);
	policy->credit += setting.duty;
	setting.off = policy->credit < 1;
	policy->credit -= !setting.off;
	policy->updated_at = now;
	policy->switches = policy->running_ns = policy->brief_ns = 0;
	return setting;
}
