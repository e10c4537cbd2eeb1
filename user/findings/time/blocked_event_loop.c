/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the call that keeps an event loop from its other callbacks: a long one, or one that sleeps.
 * A loop that is merely busy with many short callbacks is healthy.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "findings/sampled.h"

#define LEAST_BLOCKED (250 * TT_MILLISECOND)
#define ALONE (500 * TT_MILLISECOND) /* if there was only one long callback */

/* Shares of the window. */
#define LEAST_IN_LONG_CALLBACKS 0.05
#define LEAST_IN_SHORT_SLEEPS 0.2
#define LEAST_UNTOLD 0.2

/* A server may import its code, and load and compile its model in its loop, before it serves. */
static uint64_t weigh(const struct tt_site_evidence *site, const void *context)
{
	const struct tt_process_evidence *process = context;

	if (site->task == TT_TASK_IMPORT || site->task == TT_TASK_COMPILE ||
	    (site->task == TT_TASK_LOAD && process->long_callbacks < 3))
		return 0;
	return site->long_callback_ns + site->short_asleep_ns;
}

static bool is_hung(const struct tt_report *report, uint32_t pid, struct tt_stack stack)
{
	tt_vector_each(finding, &report->findings)
		if (finding->pid == pid && !finding->lost &&
		    (!strcmp(finding->kind, "deadlock") ||
		     (tt_stack_is_in_callback(finding->stack) &&
		      !strcmp(finding->kind, "hung_thread")) ||
		     ((!strcmp(finding->kind, "stuck_wait") ||
		       !strcmp(finding->kind, "skipped_collective")) &&
		      !tt_stack_compare_call_sites(finding->stack, stack))))
			return true;
	return false;
}

static const char *advice_for(const struct tt_site_evidence *site, bool sleeps)
{
	if (site->task == TT_TASK_LOAD)
		return "load the model once, before the loop serves, and share it between requests";
	if (sleeps)
		return "await an asynchronous version of this call, or hand it to a thread with "
		       "run_in_executor()";
	return "hand this work to run_in_executor(): to a thread if it is a model or other native "
	       "code, and to a process if it is Python";
}

static int judge(const struct tt_report *report, struct tt_check *check,
		 const struct tt_process_evidence *process)
{
	const struct tt_site_evidence *worst = tt_heaviest_site(process, weigh, process);
	uint64_t watched_ns = tt_watched_ns(report, process->pid);
	uint64_t long_ns = 0, short_ns = 0, asleep_ns = 0;
	struct tt_finding_row finding = { .pid = process->pid };
	bool is_long, sleeps;

	if (tt_share(process->untold_callback_ns, watched_ns) >= LEAST_UNTOLD)
		check->unchecked = "the callbacks of an event loop could not be told apart";
	if (!worst)
		return 0;
	tt_vector_each(site, &process->sites) {
		if (!weigh(site, process))
			continue;
		long_ns += site->long_callback_ns;
		short_ns += site->short_asleep_ns;
		asleep_ns += site->long_asleep_ns + site->short_asleep_ns;
	}
	is_long = long_ns >= (process->long_callbacks > 1 ? LEAST_BLOCKED : ALONE) &&
		  tt_share(long_ns, watched_ns) >= LEAST_IN_LONG_CALLBACKS;
	if (!is_long && (asleep_ns < LEAST_BLOCKED ||
			 tt_share(short_ns + long_ns, watched_ns) < LEAST_IN_SHORT_SLEEPS))
		return 0;
	sleeps = worst->task == TT_TASK_OTHER && asleep_ns > (long_ns + short_ns) / 2;
	finding.stack = worst->stack;
	finding.advice = advice_for(worst, sleeps);
	finding.lost = tt_share(long_ns + short_ns, watched_ns);
	if (is_hung(report, process->pid, worst->stack) ||
	    tt_is_explained(report, process->pid, "stalls", finding.lost))
		return 0;
	if (!is_long)
		return tt_check_add(check, finding,
				    "the event loop of process %" PRIu32
				    " was blocked for %s of the time, in many short sleeps at %s",
				    process->pid, tt_percent(finding.lost).text,
				    tt_stack_text(worst->stack).text);
	return tt_check_add(
		check, finding,
		"the event loop of process %" PRIu32 " was blocked for %s of the time by "
		"a call that %s at %s: %" PRIu64 " long callback%s seen, the longest about %s",
		process->pid, tt_percent(finding.lost).text,
		sleeps				    ? "sleeps"
		: worst->task == TT_TASK_LOAD	    ? "loads a model"
		: tt_task_is_inference(worst->task) ? "runs the model"
						    : "computes",
		tt_stack_text(worst->stack).text, process->long_callbacks,
		tt_plural(process->long_callbacks),
		tt_format_duration(process->longest_callback_ns).text);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	return tt_judge_processes(report, check, judge);
}

const struct tt_finding_rule tt_blocked_event_loop_rule = { "blocked_event_loop", find,
							    .needs_no_events = true,
							    .merges = true };
