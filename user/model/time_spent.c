/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/time_spent.h"

#include "model/report.h"

/* A thread that sleeps this many times longer than it runs only keeps watch. */
#define IDLE_RATIO 100

const char *const tt_spent_names[] = {
	"ops",	    "pool",	 "model", "compile", "other",	"unknown", "spin",
	"runnable", "throttled", "gil",	  "sync",    "blocked", "idle",	   NULL,
};

const char *tt_spent_label(enum tt_spent spent)
{
	static const char *const labels[TT_SPENT_COUNT] = {
		[TT_SPENT_OPS] = "ops",
		[TT_SPENT_POOL] = "ops' pool threads",
		[TT_SPENT_MODEL] = "the model between ops",
		[TT_SPENT_COMPILE] = "compiling",
		[TT_SPENT_OTHER] = "other code",
		[TT_SPENT_UNKNOWN] = "running, not sampled",
		[TT_SPENT_SPIN] = "spinning in a pool",
		[TT_SPENT_RUNNABLE] = "waiting for a CPU",
		[TT_SPENT_THROTTLED] = "throttled by a quota",
		[TT_SPENT_GIL] = "waiting for the GIL",
		[TT_SPENT_SYNC] = "waiting in a sync",
		[TT_SPENT_BLOCKED] = "blocked",
		[TT_SPENT_IDLE] = "idle",
	};

	return labels[spent];
}

enum tt_spent tt_spent_of(const struct tt_hotspot_row *row)
{
	static const enum tt_spent of_use[TT_USE_COUNT] = {
		[TT_USE_OP] = TT_SPENT_OPS,	     [TT_USE_POOL] = TT_SPENT_POOL,
		[TT_USE_SPIN] = TT_SPENT_SPIN,	     [TT_USE_MODEL] = TT_SPENT_MODEL,
		[TT_USE_IDLE] = TT_SPENT_OTHER,	     [TT_USE_OTHER] = TT_SPENT_OTHER,
		[TT_USE_UNKNOWN] = TT_SPENT_UNKNOWN, [TT_USE_COMPILE] = TT_SPENT_COMPILE,
	};
	static const enum tt_spent of_state[TT_STATE_COUNT] = {
		[TT_STATE_RUNNABLE] = TT_SPENT_RUNNABLE, [TT_STATE_THROTTLED] = TT_SPENT_THROTTLED,
		[TT_STATE_GIL] = TT_SPENT_GIL,		 [TT_STATE_SYNC] = TT_SPENT_SYNC,
		[TT_STATE_BLOCKED] = TT_SPENT_BLOCKED,
	};

	if (row->state == TT_STATE_RUNNING)
		return of_use[row->use];
	return row->idle ? TT_SPENT_IDLE : of_state[row->state];
}

bool tt_thread_is_idle(const uint64_t ns[TT_STATE_COUNT])
{
	return ns[TT_STATE_RUNNING] + ns[TT_STATE_SYNC] < ns[TT_STATE_BLOCKED] / IDLE_RATIO;
}

/* Samples divide the sleep into syncs and the rest, which is a share like any other. */
static uint64_t error_of_sync(const struct tt_estimate sums[TT_SPENT_COUNT])
{
	struct tt_estimate sync = sums[TT_SPENT_SYNC];

	sync.variance = sync.grain * (double)sync.ns;
	tt_estimate_bound(&sync, sync.ns + sums[TT_SPENT_BLOCKED].ns + sums[TT_SPENT_IDLE].ns);
	return tt_estimate_error(&sync);
}

struct tt_time_spent tt_time_spent(const struct tt_report *report, uint32_t pid)
{
	struct tt_estimate sums[TT_SPENT_COUNT] = { 0 };
	struct tt_time_spent spent = { 0 };

	tt_vector_each(row, &report->time) {
		if (pid != TT_ALL_PROCESSES && row->pid != pid)
			continue;
		spent.threads += row->threads;
		spent.idle_threads += tt_thread_is_idle(row->ns) ? row->threads : 0;
	}
	tt_vector_each(row, &report->hotspots) {
		struct tt_estimate part = tt_hotspot_estimate(row);

		if (pid == TT_ALL_PROCESSES || row->pid == pid)
			tt_estimate_add(&sums[tt_spent_of(row)], &part);
	}
	for (enum tt_spent kind = 0; tt_spent_is_running(kind); kind++)
		spent.running_ns += sums[kind].ns;
	for (enum tt_spent kind = 0; kind < TT_SPENT_COUNT; kind++) {
		spent.ns[kind] = sums[kind].ns;
		if (tt_spent_is_running(kind))
			tt_estimate_bound(&sums[kind], spent.running_ns);
		if (tt_spent_is_running(kind) || kind >= TT_SPENT_BLOCKED)
			spent.error_ns[kind] = tt_estimate_error(&sums[kind]);
		spent.active_ns += kind == TT_SPENT_IDLE ? 0 : sums[kind].ns;
	}
	spent.error_ns[TT_SPENT_SYNC] = error_of_sync(sums);
	return spent;
}
