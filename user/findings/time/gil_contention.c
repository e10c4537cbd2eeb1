/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the line that holds the GIL while other threads wait for it. Threads that run models or
 * short callbacks side by side always wait a little, so far more is needed to blame those.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "findings/sampled.h"

/* Of the time in which a thread ran or waited for the GIL. */
#define BEHIND_A_HOG 0.25
/* Of that and its waits for a CPU, which make peers hold it longer. */
#define BEHIND_ITS_PEERS 0.6

/* Shares of the window. A timer's thread waits at each of its ticks, and harms nobody by it. */
#define LEAST_IN_MODEL 0.1
#define LEAST_ELSEWHERE 0.4

#define LEAST_WAIT (200 * TT_MILLISECOND)
#define LEAST_HELD 0.2 /* of the window's share that was waited; else a holder lacked a CPU */

/* Few requests wait little in all. They count if a hog is at work for much of the window. */
#define LEAST_WAIT_OF_FEW (25 * TT_MILLISECOND)
#define LEAST_HOGGED_FOR_FEW 0.4

struct victim {
	const struct tt_time_row *row;
	bool runs_model, has_few_requests;
};

static double waiting_share(const struct tt_time_row *row)
{
	return tt_share(row->ns[TT_STATE_GIL], row->ns[TT_STATE_GIL] + row->ns[TT_STATE_RUNNING]);
}

static bool is_behind_its_peers(const struct tt_time_row *row)
{
	return tt_share(row->ns[TT_STATE_GIL], row->ns[TT_STATE_GIL] + tt_wanted_ns(row)) >=
	       BEHIND_ITS_PEERS;
}

static bool runs_model(const struct tt_report *report, const struct tt_time_row *row)
{
	tt_vector_each(spot, &report->thread_hotspots)
		if (spot->pid == row->pid && spot->tid == row->tid &&
		    tt_task_is_inference(tt_task_of(spot->stack, spot->op)))
			return true;
	return false;
}

/* The worst off, and one that runs the model if there is any. Requests may each have a thread. */
static struct victim find_victim(const struct tt_report *report, uint32_t pid, uint64_t watched_ns)
{
	struct victim worst[2] = { { .runs_model = false }, { .runs_model = true } };
	uint64_t waited_ns[2] = { 0 };

	tt_vector_each(row, &report->time) {
		bool model;

		if (row->pid != pid || waiting_share(row) < BEHIND_A_HOG)
			continue;
		model = runs_model(report, row);
		if (model || row->exited)
			waited_ns[model] += row->ns[TT_STATE_GIL];
		else
			waited_ns[model] = TT_MAX(waited_ns[model], row->ns[TT_STATE_GIL]);
		if (!worst[model].row || row->ns[TT_STATE_GIL] > worst[model].row->ns[TT_STATE_GIL])
			worst[model].row = row;
	}
	for (int model = 1; model >= 0; model--)
		if (waited_ns[model] >= LEAST_WAIT &&
		    tt_share(waited_ns[model], watched_ns) >=
			    (model ? LEAST_IN_MODEL : LEAST_ELSEWHERE))
			return worst[model];
	if (waited_ns[true] < LEAST_WAIT_OF_FEW ||
	    waiting_share(worst[true].row) < BEHIND_ITS_PEERS)
		return (struct victim){ 0 };
	worst[true].has_few_requests = true;
	return worst[true];
}

/* A program that is starting has nobody to keep waiting, unless it serves already. */
static uint64_t weigh_hold(const struct tt_site_evidence *site, const void *context)
{
	const struct victim *victim = context;
	bool starting = tt_task_is_starting(site->task);

	if ((site->holder == victim->row->tid && !site->several_holders) ||
	    (starting && !victim->runs_model))
		return 0;
	return site->gil_ns;
}

static uint64_t weigh_hog(const struct tt_site_evidence *site, const void *victim)
{
	if (tt_task_is_inference(site->task) || site->task == TT_TASK_IDLE ||
	    (tt_stack_is_in_callback(site->stack) && site->long_callback_ns < site->gil_ns / 2))
		return 0;
	return weigh_hold(site, victim);
}

static int tell(const struct tt_report *report, struct tt_check *check,
		const struct tt_process_evidence *process, const struct victim *victim,
		uint64_t held_ns, bool hog)
{
	const struct tt_site_evidence *holder =
		tt_heaviest_site(process, hog ? weigh_hog : weigh_hold, victim);
	struct tt_finding_row finding = {
		.pid = process->pid,
		.advice =
			hog ? "move this Python work to another process, or into native code that "
			      "releases the GIL; or do it less often"
			    : "Python threads take turns at the GIL: serve from several processes "
			      "instead, or batch requests in one thread",
		.lost = waiting_share(victim->row),
	};
	struct tt_thread_text waiter = { "short-lived threads" };
	uint64_t here_ns = 0;

	if (!holder || tt_is_explained(report, process->pid, "stalls",
				       tt_share(held_ns, tt_watched_ns(report, process->pid))))
		return 0;
	finding.stack = holder->stack;
	if (victim->row->tid)
		waiter = tt_thread_text(report, process->pid, victim->row->tid);
	tt_vector_each(site, &process->sites)
		if (tt_is_same_line(tt_stack_call_site(site->stack),
				    tt_stack_call_site(holder->stack)))
			here_ns += weigh_hold(site, victim);
	return tt_check_add(
		check, finding,
		"%s of process %" PRIu32 " waited %s for the GIL and ran for %s, while %s "
		"held it: %s of that time at %s",
		waiter.text, process->pid, tt_format_duration(victim->row->ns[TT_STATE_GIL]).text,
		tt_format_duration(victim->row->ns[TT_STATE_RUNNING]).text,
		holder->several_holders ? "other threads"
					: tt_thread_text(report, process->pid, holder->holder).text,
		tt_percent(tt_share(here_ns, held_ns)).text, tt_stack_text(holder->stack).text);
}

static int judge(const struct tt_report *report, struct tt_check *check,
		 const struct tt_process_evidence *process)
{
	uint64_t watched_ns = tt_watched_ns(report, process->pid);
	struct victim victim = find_victim(report, process->pid, watched_ns);
	uint64_t seen_ns = 0, held_ns = 0, hogged_ns = 0;
	bool hog;

	if (!victim.row)
		return 0;
	tt_vector_each(site, &process->sites) {
		seen_ns += site->gil_ns;
		held_ns += weigh_hold(site, &victim);
		hogged_ns += weigh_hog(site, &victim);
	}
	if (victim.has_few_requests && tt_share(hogged_ns, watched_ns) < LEAST_HOGGED_FOR_FEW)
		return 0;
	if (!seen_ns)
		check->unchecked = "threads waited for the GIL, but its holder was not seen";
	hog = hogged_ns >= held_ns / 2;
	if (tt_share(held_ns, TT_MIN(victim.row->ns[TT_STATE_GIL], watched_ns)) < LEAST_HELD ||
	    (!hog && !is_behind_its_peers(victim.row)))
		return 0;
	return tell(report, check, process, &victim, held_ns, hog);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	return tt_judge_processes(report, check, judge);
}

const struct tt_finding_rule tt_gil_contention_rule = { "gil_contention", find,
							.needs_no_events = true, .merges = true };
