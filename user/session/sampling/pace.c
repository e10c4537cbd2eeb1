/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/pace.h"

#include "base/clock.h"

/* How many threads get the full rate, on a CPU and off it. */
#define RUNNING_THREADS 4
#define ABSENT_THREADS 2

/* A stack that is read from outside costs tensortap as much as this many that BPF copies. */
#define OUTSIDE_COST 4

#define USUAL_POLL (100 * TT_MILLISECOND)
#define QUICK_POLL (20 * TT_MILLISECOND)
#define LONGEST_PERIOD (5 * TT_SECOND)

/* Polls get one part in this many of a CPU, and make 500 slices a second at most. */
#define POLL_SHARE 200
#define TIME_PER_READING (2 * TT_MILLISECOND)

static uint64_t clamp(double value, uint64_t least)
{
	return TT_MAX((uint64_t)TT_MIN(value, (double)LONGEST_PERIOD), least);
}

void tt_pace_start(struct tt_pace *pace, uint64_t period_ns, size_t threads)
{
	pace->tick_ns = TT_MAX(pace->tick_ns, period_ns);
	pace->absence_ns = TT_MAX(pace->absence_ns,
				  clamp((double)period_ns * (double)threads / 32, period_ns));
	pace->poll_ns = pace->poll_ns ?: USUAL_POLL;
	pace->sighting_ns = pace->sighting_ns ?: USUAL_POLL;
}

void tt_pace_update(struct tt_pace *pace, uint64_t now, uint64_t period_ns,
		    struct tt_sampler_counts counts, struct tt_poll_load load)
{
	double span = (double)(now - pace->updated_at), period = (double)period_ns;
	double busy_cpus = (double)(counts.ticks_ns - pace->counts.ticks_ns) / span;
	double stacks = (double)(counts.switch_copies - pace->counts.switch_copies +
				 OUTSIDE_COST * load.stacks);
	double excess = stacks * period / span / ABSENT_THREADS;

	pace->tick_ns = clamp(period * busy_cpus / RUNNING_THREADS, period_ns);
	/* Half of the way each time, since one poll sees few stacks. */
	pace->absence_ns = clamp((double)pace->absence_ns * (1 + excess) / 2, period_ns);
	pace->poll_ns =
		clamp((double)TT_MAX(load.cpu_ns * POLL_SHARE, load.readings * TIME_PER_READING),
		      load.without_events ? QUICK_POLL : USUAL_POLL);
	pace->sighting_ns = TT_MAX(pace->absence_ns / pace->poll_ns, 1) * pace->poll_ns;
	pace->updated_at = now;
	pace->counts = counts;
}
