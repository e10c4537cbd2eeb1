/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the threads that wait for one another's locks. A ring of holders proves a deadlock, whether
 * samples show it or the dump of a silent process. Locks that record no holder can only suggest
 * one, and only in a silent process.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "findings/sampled.h"

#define LEAST_SILENCE (2 * TT_SECOND)
#define LEAST_SAMPLED_WAIT (500 * TT_MILLISECOND)

#define ADVICE                                                                                    \
	"see where each thread stands: take locks in one order, release them on every path, and " \
	"hold none while waiting for another thread"

static const struct tt_thread_row *holder_for(const struct tt_report *report,
					      const struct tt_thread_row *thread)
{
	tt_vector_each(other, &report->threads)
		if (other->pid == thread->pid && other->tid == thread->holder)
			return other;
	return NULL;
}

/* How many threads the ring has, or 0. Only its first thread tells. */
static size_t ring_from(const struct tt_report *report, const struct tt_thread_row *first)
{
	const struct tt_thread_row *thread = first;

	for (size_t length = 1; length <= TT_MAX_LISTED_THREADS && thread->holder; length++) {
		thread = holder_for(report, thread);
		if (thread == first)
			return length;
		if (!thread || thread < first)
			break;
	}
	return 0;
}

static int add_ring(struct tt_check *check, const struct tt_thread_row *thread, size_t length)
{
	struct tt_finding_row finding = { .pid = thread->pid,
					  .advice = ADVICE,
					  .stack = thread->stack };

	if (length == 1)
		return tt_check_add(check, finding,
				    "thread %" PRIu32 " (%s) of process %" PRIu32
				    " is deadlocked: it waits for a mutex that it holds itself",
				    thread->tid, thread->name, thread->pid);
	return tt_check_add(check, finding,
			    "%zu threads of process %" PRIu32 " are deadlocked, each waiting for a "
			    "mutex that the next holds: thread %" PRIu32
			    " (%s) waits for thread %" PRIu32,
			    length, thread->pid, thread->tid, thread->name, thread->holder);
}

/* Threads are sampled at different moments, so only waits that last can make a ring. */
static size_t sampled_ring_from(const struct tt_report *report,
				const struct tt_thread_evidence *first)
{
	const struct tt_thread_evidence *thread = first;

	for (size_t length = 1; length <= TT_MAX_LISTED_THREADS; length++) {
		if (thread->still_ns < LEAST_SAMPLED_WAIT || thread->flags & TT_SAMPLE_TIMED)
			break;
		thread = tt_holder_of(report, thread);
		if (thread == first)
			return length;
		if (!thread || thread < first)
			break;
	}
	return 0;
}

static int add_sampled_rings(const struct tt_report *report, struct tt_check *check)
{
	size_t dumped = check->found.count;

	tt_vector_each(thread, &report->thread_evidence) {
		size_t length = sampled_ring_from(report, thread);
		struct tt_thread_row row = { .pid = thread->pid,
					     .tid = thread->tid,
					     .holder = thread->holder,
					     .name = tt_thread_name(report, thread->pid,
								    thread->tid),
					     .stack = thread->stack };

		for (size_t i = 0; i < dumped; i++)
			length = check->found.items[i].pid == thread->pid ? 0 : length;
		if (length && add_ring(check, &row, length))
			return -ENOMEM;
	}
	return 0;
}

static bool waits_for_unknown_holder(const struct tt_thread_row *thread)
{
	return thread->at_lock && !thread->holder && thread->activity >= TT_ACTIVITY_CONTENDING;
}

/* One thread alone may have parked itself on a lock, and one that works may yet release them. */
static int judge_crowd(const struct tt_report *report, const struct tt_thread_row *first,
		       struct tt_check *check)
{
	struct tt_finding_row finding = { .pid = first->pid,
					  .advice = ADVICE,
					  .stack = first->stack };
	size_t count = 0;

	tt_vector_each(thread, &report->threads) {
		if (thread->pid != first->pid)
			continue;
		if (!thread->at_lock && thread->activity > TT_ACTIVITY_IDLE)
			return 0;
		count += waits_for_unknown_holder(thread);
	}
	if (count < 2)
		return 0;
	if (first->silent_ns < LEAST_SILENCE) {
		check->unchecked =
			"threads wait for locks, but were watched too briefly to call it a "
			"deadlock";
		return 0;
	}
	return tt_check_add(check, finding,
			    "%zu threads of process %" PRIu32
			    " wait for locks, its others sleep, and it "
			    "has been silent for at least %s. That is a deadlock, unless one "
			    "that sleeps holds the locks and will wake",
			    count, first->pid, tt_format_duration(first->silent_ns).text);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	const struct tt_coverage *threads = &report->domains[TT_DOMAIN_THREADS];
	uint32_t judged = 0; /* the threads of a process are adjacent */

	/* Samples show rings without a probe. Other hangs at locks are for hung_thread. */
	check->by_samples = tt_is_sampled(report, check);
	if (threads->status != TT_UNAVAILABLE)
		check->unchecked = "";
	else if (report->sampling.period_ns)
		check->by_samples = true;
	else
		check->unchecked = threads->reason;
	tt_vector_each(thread, &report->threads) {
		size_t length = ring_from(report, thread);

		if (length && add_ring(check, thread, length))
			return -ENOMEM;
		if (thread->pid == judged || !waits_for_unknown_holder(thread))
			continue;
		judged = thread->pid;
		if (judge_crowd(report, thread, check))
			return -ENOMEM;
	}
	return add_sampled_rings(report, check);
}

const struct tt_finding_rule tt_deadlock_rule = { .kind = "deadlock", .find = find };
