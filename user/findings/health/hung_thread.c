/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the threads that have not moved for a long time, inside the model or at a lock. Most long
 * waits are innocent, so this is chiefly a list of the signs that something still makes progress.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "findings/sampled.h"

#define ROLE(name) TT_BIT(TT_ROLE_##name)

#define each_other(other, report, thread)                 \
	tt_vector_each(other, &(report)->thread_evidence) \
		if (other->pid == (thread)->pid && other != (thread))

static enum tt_task task_of(const struct tt_thread_evidence *thread)
{
	return tt_task_of(thread->stack, thread->op);
}

static bool is_at_barrier(const struct tt_thread_evidence *thread)
{
	return task_of(thread) != TT_TASK_POOL && tt_stack_find_role(thread->stack, ROLE(SPIN));
}

/* A lock with a timeout is given up in the end. */
static bool is_at_lock(const struct tt_thread_evidence *thread)
{
	return tt_stack_is_at_lock(thread->stack) && !(thread->flags & TT_SAMPLE_TIMED);
}

/* The call by which the program began to wait for work, or NULL. */
static const struct tt_frame *outermost_poll(const struct tt_thread_evidence *thread)
{
	const struct tt_frame *poll = NULL, *site = tt_stack_call_site(thread->stack);

	for (const struct tt_frame *frame = thread->stack.frames; site && frame <= site; frame++)
		poll = frame->role == TT_ROLE_POLL ? frame : poll;
	return poll;
}

/* On an event or a condition, or in a join. Unlike a queue or a semaphore, these bring no input. */
static bool waits_for_a_thread(const struct tt_thread_evidence *thread)
{
	const struct tt_frame *poll = outermost_poll(thread);

	return poll && thread->flags & TT_SAMPLE_FUTEX &&
	       ((poll->python && strstr(poll->function, "wait")) || strstr(poll->function, "join"));
}

/* A call of the model may wait for its input, and a runtime for its compiler. This is neither. */
static bool model_waits_for_a_thread(const struct tt_thread_evidence *thread)
{
	const struct tt_frame *model = tt_stack_find_role(thread->stack, ROLE(MODEL));
	const struct tt_frame *site = tt_stack_call_site(thread->stack);

	return model && waits_for_a_thread(thread) && !(thread->flags & TT_SAMPLE_TIMED) &&
	       site->own && site < model && outermost_poll(thread) + 1 == site;
}

/* A wait for a device is for stuck_wait to judge. */
static bool is_in_model(const struct tt_thread_evidence *thread)
{
	if (tt_stack_find_role(thread->stack, ROLE(SYNC)))
		return false;
	return *thread->op || is_at_barrier(thread) || model_waits_for_a_thread(thread) ||
	       (tt_task_is_inference(task_of(thread)) &&
		!tt_stack_find_role(thread->stack, ROLE(POLL)));
}

/* Whether @other has gone through the line at which @thread waits, and is still in its function. */
static bool is_past(const struct tt_thread_evidence *other, const struct tt_thread_evidence *thread)
{
	const struct tt_frame *site = tt_stack_call_site(thread->stack);

	for (size_t i = 0; i < other->stack.count && !is_at_lock(other); i++)
		if (tt_is_same_function(&other->stack.frames[i], site) &&
		    other->stack.frames[i].line >= site->line)
			return true;
	return false;
}

static bool waits_for_input(const struct tt_thread_evidence *thread)
{
	uint32_t kind = thread->flags & (TT_SAMPLE_FUTEX | TT_SAMPLE_TIMED);

	return thread->asleep && !is_in_model(thread) &&
	       (!kind ||
		(task_of(thread) == TT_TASK_IDLE && !waits_for_a_thread(thread) &&
		 (!(kind & TT_SAMPLE_FUTEX) || !tt_stack_find_role(thread->stack, ROLE(REQUEST)))));
}

static bool is_being_served(const struct tt_report *report,
			    const struct tt_thread_evidence *thread);

/*
 * The queue for the lock moves; or its holder runs the model, or loads it; or it is a pool in which
 * one thread waits for input with the lock held, and the others for their turn.
 */
static bool waits_its_turn(const struct tt_report *report, const struct tt_thread_evidence *thread)
{
	bool shared = thread->flags & TT_SAMPLE_SHARED;

	/* The workers of a pool are ended one by one, so the one whose turn it was may be gone. */
	if (thread->overtaken || (shared && thread->killed))
		return true;
	tt_vector_each(other, &report->thread_evidence) {
		enum tt_task task;
		bool holds;

		if (other == thread || (other->pid != thread->pid && (!shared || other->killed)))
			continue;
		task = task_of(other);
		holds = thread->holder ? other->tid == thread->holder : is_past(other, thread);
		if ((holds || !thread->holder) && other->works && tt_task_is_starting(task))
			return true;
		if (!holds)
			continue;
		if (tt_task_is_inference(task) && !is_at_lock(other) &&
		    (other->works || is_being_served(report, other)))
			return true;
		if (is_past(other, thread) && waits_for_input(other))
			return true;
	}
	return false;
}

static bool has_python(const struct tt_thread_evidence *thread)
{
	const struct tt_frame *site = tt_stack_call_site(thread->stack);

	return site && site->python;
}

/* Whether the runtime's threads are doing the work that it waits for. */
static bool is_served_by_runtime(const struct tt_report *report,
				 const struct tt_thread_evidence *thread)
{
	each_other(other, report, thread) {
		bool pool = task_of(other) == TT_TASK_POOL;

		/* With too few CPUs, threads that do make progress are hardly seen but spinning. */
		if (pool && other->spins && !thread->asleep)
			return true;
		if (!other->works)
			continue;
		/* A runtime may hand the ops of a call to its own threads. */
		if (other->calls_model && !*thread->op && !is_at_barrier(thread) &&
		    !tt_stack_find_role(other->stack, ROLE(MODEL)) && !has_python(other))
			return true;
		if (pool && is_at_barrier(thread))
			return true;
	}
	return false;
}

/* Threads that no pack knows may be doing it, unless they work by a timer of their own. */
static bool may_have_helpers(const struct tt_report *report,
			     const struct tt_thread_evidence *thread)
{
	bool helpers = false, callers = false;

	each_other(other, report, thread) {
		if (!other->works || other->rests)
			continue;
		if (model_waits_for_a_thread(thread))
			return true;
		callers |= other->calls_model;
		helpers |= !other->calls_model && !is_at_barrier(thread) && !has_python(other);
	}
	return helpers && !callers && thread->flags & TT_SAMPLE_FUTEX;
}

static bool is_being_served(const struct tt_report *report, const struct tt_thread_evidence *thread)
{
	return is_served_by_runtime(report, thread) || may_have_helpers(report, thread);
}

static bool is_stuck(const struct tt_report *report, const struct tt_thread_evidence *thread)
{
	if (is_at_lock(thread))
		return !waits_its_turn(report, thread);
	return is_in_model(thread) && !is_being_served(report, thread);
}

static bool lacks_pool(const struct tt_report *report, const struct tt_thread_evidence *thread)
{
	const char *library = tt_stack_find_role(thread->stack, ROLE(SPIN))->file;

	each_other(other, report, thread) {
		const struct tt_frame *spin = tt_stack_find_role(other->stack, ROLE(SPIN));

		if (task_of(other) == TT_TASK_POOL && spin && !strcmp(spin->file, library))
			return false;
	}
	return true;
}

static void describe_lock(const struct tt_report *report, const struct tt_thread_evidence *thread,
			  struct tt_finding_row *finding, char *text, size_t size)
{
	const struct tt_thread_evidence *holder = tt_holder_of(report, thread);

	finding->advice = "release the lock on every path, and hold none while waiting for "
			  "something else; tensortap dump shows where each thread stands";
	if (holder && holder->stack.count)
		snprintf(text, size, "for a lock that %s holds, at %s",
			 tt_thread_text(report, holder->pid, holder->tid).text,
			 tt_stack_text(holder->stack).text);
	else if (thread->holder)
		snprintf(text, size, "for a lock that thread %" PRIu32 " holds", thread->holder);
	else
		snprintf(text, size, "for a lock%s",
			 thread->forked ? ". The process came from a fork, which leaves locked "
					  "whatever other threads held"
					: "");
}

static int tell(const struct tt_report *report, struct tt_check *check,
		const struct tt_thread_evidence *thread, size_t count)
{
	struct tt_finding_row finding = {
		.pid = thread->pid,
		.advice = "see in its stack what it waits for, and with tensortap dump where the "
			  "other threads stand",
		.stack = thread->stack,
	};
	char cause[400] = "", more[64] = "";

	if (is_at_lock(thread)) {
		describe_lock(report, thread, &finding, cause, sizeof(cause));
	} else if (is_at_barrier(thread) && thread->forked && lacks_pool(report, thread)) {
		snprintf(cause, sizeof(cause),
			 "for OpenMP threads that it does not have, because the process was forked "
			 "after its parent had started them");
		finding.advice =
			"start workers with spawn or forkserver instead of fork, or run no "
			"parallel op before the fork, or use one thread in the workers";
	} else {
		snprintf(cause, sizeof(cause), "%s",
			 is_at_barrier(thread)
				 ? "for the threads of its pool, and none of them works"
				 : "without a sign of progress");
	}
	if (count > 1)
		snprintf(more, sizeof(more), ". %zu threads hang in all", count);
	return tt_check_add(check, finding,
			    "%s of process %" PRIu32 " hangs%s%s: it has %s at least %s %s%s",
			    tt_thread_text(report, thread->pid, thread->tid).text, thread->pid,
			    *thread->op			       ? " in "
			    : task_of(thread) == TT_TASK_MODEL ? " in the model"
							       : "",
			    thread->op, thread->asleep ? "waited" : "spun",
			    tt_format_duration(thread->still_ns).text, cause, more);
}

static bool is_told(const struct tt_report *report, uint32_t pid)
{
	return tt_is_explained(report, pid, "deadlock", 0) ||
	       tt_is_explained(report, pid, "stuck_wait", 0) ||
	       tt_is_explained(report, pid, "skipped_collective", 0);
}

/* Those at locks may all queue behind one that hangs in the model. */
static bool is_nearer_the_cause(const struct tt_thread_evidence *a,
				const struct tt_thread_evidence *b)
{
	if (is_at_lock(a) != is_at_lock(b))
		return is_at_lock(b);
	return b->holder == a->tid || (a->holder != b->tid && a->still_ns > b->still_ns);
}

static int judge(const struct tt_report *report, struct tt_check *check, uint32_t pid)
{
	const struct tt_thread_evidence *worst = NULL;
	size_t count = 0;

	tt_vector_each(thread, &report->thread_evidence) {
		if (thread->pid != pid || !thread->still_ns)
			continue;
		if (thread->still_ns < TT_HUNG_NS) {
			if (thread->still_ns > report->sampling.span_ns / 2 &&
			    is_stuck(report, thread))
				check->unchecked =
					"a thread stood still, but too briefly to say it hangs";
		} else if (!thread->stack.count) {
			check->unchecked = "a sleeping thread has no stack";
		} else if (is_stuck(report, thread)) {
			count++;
			worst = !worst || is_nearer_the_cause(thread, worst) ? thread : worst;
		} else if (!is_at_lock(thread) && is_in_model(thread) &&
			   !is_served_by_runtime(report, thread)) {
			check->unchecked =
				"a thread stands in the model, but others may be doing its work";
		}
	}
	return worst && !is_told(report, pid) ? tell(report, check, worst, count) : 0;
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	if (!tt_is_sampled(report, check))
		return 0;
	tt_vector_each(process, &report->processes)
		if (judge(report, check, process->pid))
			return -ENOMEM;
	return 0;
}

const struct tt_finding_rule tt_hung_thread_rule = { "hung_thread", find, .needs_no_events = true,
						     .merges = true };
