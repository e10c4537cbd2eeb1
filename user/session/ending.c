/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/ending.h"

#include "base/clock.h"
#include "session/attach/suspend.h"
#include "session/sampling/sampling.h"

/* Looking for a signal takes a system call. */
#define CHECK_PERIOD TT_MILLISECOND

/* Taking probes out disturbs the last readings of a process, so a short backlog goes first. */
#define LONGEST_IDLE_PROBES TT_SECOND

int tt_ending_shut(struct tt_ending *ending)
{
	struct tt_process_table *table = ending->processes;
	struct tt_tracer *tracer = table->tracer;
	unsigned long end = tt_capture_records_end(tracer->capture);
	int result;

	if (tracer->ended_at)
		return 0;
	tt_hold_enable(table->hold, false);
	result = tt_sources_poll(table->sources, TT_POLL_LAST_LOOK);
	tt_sampling_stop(tracer->sampling);
	tt_following_note_exits(table);
	tracer->ended_at = tt_capture_stop_recording(tracer->capture);
	result = result ?: tt_capture_drain_to(tracer->capture, end);
	result = result ?: tt_sources_poll(table->sources, TT_POLL_END);
	return tt_capture_shut_window(tracer->capture) ?: result;
}

/* A breakpoint costs the target, though nothing is recorded. */
static int withdraw_probes(struct tt_process_table *table)
{
	int result = tt_sources_poll(table->sources, TT_POLL_WITHDRAWAL);

	tt_suspend_withdraw(table->tracer);
	return result;
}

static int check(void *context)
{
	struct tt_ending *ending = context;
	struct tt_tracer *tracer = ending->processes->tracer;
	uint64_t now = tt_now();

	if (now - ending->checked_at < CHECK_PERIOD || tracer->withdrawn)
		return 0;
	ending->checked_at = now;
	if (tracer->ended_at)
		return now - tracer->ended_at < LONGEST_IDLE_PROBES
			       ? 0
			       : withdraw_probes(ending->processes);
	if (!tt_capture_is_recording(tracer->capture) ||
	    !tt_cutoff_is_reached((struct tt_cutoff){ ending->deadline, ending->stop_fd }))
		return 0;
	return tt_ending_shut(ending);
}

void tt_ending_open(struct tt_ending *ending, struct tt_process_table *processes)
{
	ending->processes = processes;
	tt_ending_reset(ending);
	tt_capture_call_amid_drains(processes->tracer->capture, check, ending);
}

void tt_ending_reset(struct tt_ending *ending)
{
	ending->deadline = 0;
	ending->stop_fd = -1;
	ending->processes->tracer->ended_at = 0;
	ending->processes->tracer->withdrawn = false;
}
