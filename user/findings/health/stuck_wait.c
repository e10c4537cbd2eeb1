/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the waits for a device that do not end. A busy server is often in a sync when the window
 * closes, so only a very long one is stuck, and only if its device shows no sign of work.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "findings/rule.h"

#define STUCK (2 * TT_SECOND)
#define TIMES_THE_LONGEST 10 /* of the waits of its process that ended */

#define ADVICE                                                                                 \
	"look for what it waits for: an event that is never completed, a peer that has died, " \
	"or a kernel that does not end"

static bool is_excused(enum tt_device_progress progress, struct tt_check *check)
{
	if (progress == TT_PROGRESS_RUNNING)
		check->unchecked =
			"a thread waits for a device that is at work: only a longer window can "
			"show whether that ends";
	return progress != TT_PROGRESS_UNSEEN;
}

static int judge_wait(const struct tt_report *report, const struct tt_wait_row *wait,
		      struct tt_check *check)
{
	struct tt_finding_row finding = { .pid = wait->pid,
					  .advice = ADVICE,
					  .stack = wait->stack };
	uint64_t age = tt_report_age(report, wait->start_ns);

	if (age < STUCK || age / TIMES_THE_LONGEST < wait->longest_ended_ns ||
	    is_excused(wait->progress, check))
		return 0;
	return tt_check_add(check, finding,
			    "thread %" PRIu32 " of process %" PRIu32
			    " has been in a %s%s%s for %s, and had not returned at the end",
			    wait->tid, wait->pid, wait->enqueue ? "blocking enqueue" : "sync",
			    *wait->op ? " in " : "", wait->op, tt_format_duration(age).text);
}

static bool was_seen_to_begin(const struct tt_report *report, const struct tt_thread_row *thread)
{
	tt_vector_each(wait, &report->open_waits)
		if (wait->pid == thread->pid && wait->tid == thread->tid)
			return true;
	return false;
}

static int judge_thread(const struct tt_report *report, const struct tt_thread_row *thread,
			struct tt_check *check)
{
	struct tt_finding_row finding = { .pid = thread->pid,
					  .advice = ADVICE,
					  .stack = thread->stack };

	if (was_seen_to_begin(report, thread))
		return 0;
	if (!thread->stack.count && !*check->unchecked)
		check->unchecked = "a process was silent, and some of its threads have no stack";
	else if (thread->cut && !*check->unchecked)
		check->unchecked =
			"a process was silent, and the stacks of some of its threads are cut short";
	if (!*thread->sync || is_excused(thread->progress, check))
		return 0;
	if (thread->silent_ns < STUCK) {
		check->unchecked =
			"a thread stands in a sync, but was watched too briefly to call it stuck";
		return 0;
	}
	return tt_check_add(check, finding,
			    "thread %" PRIu32 " (%s) of process %" PRIu32
			    " stands in %s, and the process has been silent for at least %s",
			    thread->tid, thread->name, thread->pid, thread->sync,
			    tt_format_duration(thread->silent_ns).text);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	if (report->coverage[TT_FIELD_HOST_SYNCS].status == TT_UNAVAILABLE)
		check->unchecked = "no syncs were probed";
	tt_vector_each(wait, &report->open_waits)
		if (judge_wait(report, wait, check))
			return -ENOMEM;
	tt_vector_each(thread, &report->threads)
		if (judge_thread(report, thread, check))
			return -ENOMEM;
	return 0;
}

const struct tt_finding_rule tt_stuck_wait_rule = { .kind = "stuck_wait", .find = find };
