/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Notes where each thread was last sampled, and for how long it has not moved from there. A program
 * that hangs is often killed for it, so one that a signal ended is told as it stood just before.
 * At Ctrl-C it may unwind first, so a copy of the threads is kept whenever a hung one moves. That
 * also serves ranks, whose hang ends in an error once the collective times out or a peer exits.
 */
#include <signal.h>

#include "analysis/core/reducer.h"
#include "base/clock.h"

#define MAX_THREADS 1024 /* of a process; past this, a new one is not followed */
#define MAX_WAITS 1024	 /* sites at which they have slept */

#define LOST (3 * TT_SECOND) /* a sleep that lasts has an item more often than this */
#define LATELY TT_SECOND
#define AT_WORK (50 * TT_MILLISECOND) /* of that */

#define DYING (500 * TT_MILLISECOND) /* the threads of a killed process all end within this */

#define STIRRED (100 * TT_MILLISECOND) /* the Ctrl-C that ends a window wakes the target too */
#define UNWINDING (5 * TT_SECOND)      /* from Ctrl-C to the end of an interpreter */

struct thread {
	struct tt_sample_item last;
	uint32_t op;
	uint64_t site;
	uint64_t still_since;	     /* 0 if it moves */
	uint64_t worked_ns, spun_ns; /* lately: they fade as time passes */
	uint64_t rested_at, set_aside_at;
	uint64_t left_at; /* in the copy: that of its site then */
	bool calls_model;
	bool may_hang; /* it is at a lock, in an op or in a rank */
};

/* The last time that a sleep at a site was seen, once it is over. */
struct leaving {
	uint64_t at;
	uint64_t unkilled_at; /* but for the threads that may have died with their process */
};

struct state {
	struct tt_map threads;
	struct tt_map aside;	/* threads as they stood before what may have been a kill */
	struct tt_map leavings; /* by site */
	struct tt_map hung;	/* threads as they stood when a hung one last moved */
	uint64_t moved_at;	/* 0 if none has */
	uint64_t latest;
	uint64_t alive_at; /* the time of its last sample with a stack */
	bool forked, is_rank;
};

TT_ANALYSIS_STATE(thread_evidence, uint64_t, failed_at); /* the last transfer that did, or 0 */
TT_PROCESS_STATE(thread_evidence, struct state, state_of);

static uint64_t fade(uint64_t ns, uint64_t from, uint64_t to)
{
	uint64_t passed = to - TT_MIN(from, to);

	return TT_MIN(ns, LATELY) * (LATELY - TT_MIN(passed, LATELY)) / LATELY;
}

static int note_waking(struct state *state, const struct thread *thread, bool maybe_killed)
{
	struct leaving *leaving;

	if (!thread->last.since)
		return 0;
	if (tt_map_count(&state->leavings) > MAX_WAITS)
		tt_map_remove(&state->leavings, tt_map_oldest(&state->leavings));
	leaving = tt_map_obtain(&state->leavings, thread->site, sizeof(*leaving));
	if (!leaving)
		return -ENOMEM;
	leaving->at = TT_MAX(leaving->at, thread->last.time);
	if (!maybe_killed)
		leaving->unkilled_at = TT_MAX(leaving->unkilled_at, thread->last.time);
	return 0;
}

/* It was no kill that took @aside from where it stood. */
static int acquit(struct state *state, struct thread *aside)
{
	int result = note_waking(state, aside, false);

	tt_map_remove(&state->aside, aside);
	return result;
}

/* Keeps how @thread stood before it woke or ended at @time, unless that is kept already. */
static int set_aside(struct state *state, const struct thread *thread, uint64_t time)
{
	struct thread *aside;

	while ((aside = tt_map_oldest(&state->aside)) &&
	       (aside->set_aside_at + DYING < state->alive_at ||
		tt_map_count(&state->aside) > MAX_THREADS))
		if (acquit(state, aside))
			return -ENOMEM;
	if (!tt_map_find(&state->aside, thread->last.tid)) {
		aside = tt_map_obtain(&state->aside, thread->last.tid, sizeof(*aside));
		if (!aside)
			return -ENOMEM;
		*aside = *thread;
		aside->set_aside_at = time;
	}
	return note_waking(state, thread, true);
}

/* A kill wakes a thread too, but it never returns from the call in which it slept. */
static int note_move(struct state *state, const struct thread *thread,
		     const struct tt_sample_item *sample, bool in_place)
{
	struct thread *aside = tt_map_find(&state->aside, sample->tid);
	bool woke = thread->last.since && thread->last.since != sample->since;

	if (in_place && !sample->since)
		return woke ? set_aside(state, thread, sample->time) : 0;
	if (aside && acquit(state, aside))
		return -ENOMEM;
	return woke ? note_waking(state, thread, false) : 0;
}

static bool leaves_a_hang(const struct thread *thread, const struct tt_sample_item *sample)
{
	return thread->may_hang && thread->last.since && thread->last.since != sample->since &&
	       thread->last.since + TT_HUNG_NS <= thread->last.time;
}

static int exit_transfer(const struct tt_hit *hit, struct tt_call *call)
{
	if (tt_call_denies(call, TT_OPERAND_OK))
		*failed_at(hit->analysis) = call->end;
	return 0;
}

static bool moved_at_a_failure(const struct tt_process *process)
{
	const struct state *state = state_of(process);
	uint64_t failed = *failed_at(process->analysis);

	return state->is_rank && state->moved_at && failed &&
	       TT_MAX(failed, state->moved_at) - TT_MIN(failed, state->moved_at) < UNWINDING;
}

/* The first to move may let others go, so they are kept as they stood before it. */
static int copy_threads(const struct tt_process *process, uint64_t time)
{
	struct state *state = state_of(process);

	if (state->moved_at && time < state->moved_at + TT_HUNG_NS)
		return 0;
	/* A rank that shuts down after the error wakes its idle threads. */
	if (moved_at_a_failure(process) && state->latest > *failed_at(process->analysis) + LATELY)
		return 0;
	state->moved_at = time;
	tt_map_clear(&state->hung);
	tt_map_each(const struct thread, thread, &state->threads) {
		const struct leaving *leaving = tt_map_find(&state->leavings, thread->site);
		struct thread *copy = tt_map_obtain(&state->hung, thread->last.tid, sizeof(*copy));

		if (!copy)
			return -ENOMEM;
		*copy = *thread;
		copy->left_at = leaving ? leaving->at : 0;
	}
	return 0;
}

static bool spins(struct tt_stack stack)
{
	return tt_stack_find_role(stack, TT_BIT(TT_ROLE_SPIN)) || tt_stack_is_at_lock(stack);
}

/* A barrier spins first and then sleeps, which is all one wait. */
static uint64_t still_since(const struct thread *thread, const struct tt_sample_item *sample,
			    uint64_t site, bool spinning)
{
	if (sample->state == TT_STATE_GIL || (!sample->since && !spinning))
		return 0;
	if (thread->still_since && thread->site == site &&
	    (thread->last.since ? thread->last.since == sample->since
				: spinning && sample->time < thread->last.time + LATELY))
		return thread->still_since;
	return sample->since ?: sample->time;
}

static int put_sample(const struct tt_input *input)
{
	const struct tt_sample_item *sample = input->data;
	struct state *state = state_of(input->process);
	struct thread *thread = tt_map_find(&state->threads, sample->tid);
	struct tt_stacks *stacks = &input->analysis->stacks;
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack stack = tt_stacks_view(stacks, sample->stack, frames);
	uint64_t site = tt_stack_site_key(stack);
	const char *op = input->text ?: "";
	bool spinning = spins(stack);
	uint32_t holder;

	if (thread && leaves_a_hang(thread, sample) &&
	    copy_threads(input->process, thread->last.time))
		return -ENOMEM;
	if (!thread && tt_map_count(&state->threads) == MAX_THREADS)
		return 0;
	/* That says nothing of where a thread is, and must not end a spin. */
	if (thread && !stack.count && !sample->since && thread->still_since && !thread->last.since)
		return 0;
	thread = tt_map_obtain(&state->threads, sample->tid, sizeof(*thread));
	if (!thread || note_move(state, thread, sample, !stack.count || site == thread->site))
		return -ENOMEM;
	thread->worked_ns = fade(thread->worked_ns, thread->last.time, sample->time);
	thread->spun_ns = fade(thread->spun_ns, thread->last.time, sample->time);
	if (sample->state <= TT_STATE_THROTTLED)
		*(spinning ? &thread->spun_ns : &thread->worked_ns) += sample->ns;
	if (sample->state == TT_STATE_BLOCKED &&
	    (sample->flags & (TT_SAMPLE_TIMED | TT_SAMPLE_FUTEX)) == TT_SAMPLE_TIMED)
		thread->rested_at = sample->time;
	thread->still_since = still_since(thread, sample, site, spinning);
	thread->calls_model |= tt_task_is_inference(tt_task_of(stack, op));
	thread->op = tt_stacks_named_origin(stacks, op, strlen(op), 0);
	thread->site = site;
	state->is_rank |= !!tt_stack_find_role(stack, TT_BIT(TT_ROLE_RANK));
	thread->may_hang = *op || state->is_rank || tt_stack_is_at_lock(stack);
	/* As sampling ends, a holder may be forgotten before those that wait for it. */
	holder = sample->since == thread->last.since ? thread->last.holder : 0;
	thread->last = *sample;
	thread->last.holder = sample->holder ?: holder;
	state->latest = TT_MAX(state->latest, sample->time);
	if (stack.count)
		state->alive_at = TT_MAX(state->alive_at, sample->time);
	return 0;
}

static int put_thread_time(const struct tt_input *input)
{
	const struct tt_thread_time_item *time = input->data;
	struct state *state = state_of(input->process);
	struct thread *thread = tt_map_find(&state->threads, time->tid);

	state->forked = time->flags & TT_THREAD_FORKED;
	state->latest = TT_MAX(state->latest, time->end);
	if (!thread || !(time->flags & TT_THREAD_EXITED))
		return 0;
	if (state->is_rank && state->moved_at + UNWINDING < time->end &&
	    copy_threads(input->process, time->end))
		return -ENOMEM;
	if (set_aside(state, thread, time->end))
		return -ENOMEM;
	tt_map_remove(&state->threads, thread);
	return 0;
}

static void report_thread(const struct tt_process *process, const struct thread *thread,
			  bool is_copy, struct tt_report *report)
{
	const struct state *state = state_of(process);
	const struct leaving *leaving = tt_map_find(&state->leavings, thread->site);
	const struct tt_sample_item *last = &thread->last;
	uint64_t left_at = !leaving ? 0 : process->exited ? leaving->unkilled_at : leaving->at;
	uint64_t now = process->exited ? state->alive_at : state->latest;
	uint64_t since = thread->still_since;

	if (is_copy) {
		left_at = thread->left_at;
		now = state->moved_at;
	}
	if (last->time + LOST < now)
		return;
	tt_report_add(
		report, thread_evidence,
		(struct tt_thread_evidence){
			.pid = process->pid,
			.tid = last->tid,
			.stack = tt_stacks_report(&process->analysis->stacks, last->stack, report),
			.op = tt_report_string(report, tt_op_name(process->analysis, thread->op)),
			.still_ns = since ? last->time - TT_MIN(since, last->time) : 0,
			.asleep = last->since,
			.flags = last->flags,
			.holder = last->holder,
			.forked = state->forked,
			.killed = process->exited,
			/* What ended as this wait began says nothing of it. */
			.overtaken = left_at > since + AT_WORK && left_at + 2 * LATELY > last->time,
			.works = fade(thread->worked_ns, last->time, now) >= AT_WORK,
			.spins = fade(thread->spun_ns, last->time, now) >= AT_WORK,
			.rests = thread->rested_at && thread->rested_at + LATELY > now,
			.calls_model = thread->calls_model,
		});
}

/* Python raises the signal again once it has unwound. Others exit as a shell would say it. */
static bool was_interrupted(const struct tt_process *process)
{
	uint32_t status = process->outcome.exit_status;

	return process->exited && (process->outcome.signal == SIGINT || status == 128 + SIGINT ||
				   status == 128 + SIGTERM);
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	const struct state *state = state_of(process);
	uint64_t grace = was_interrupted(process) ? UNWINDING : process->exited ? 0 : STIRRED;

	if ((process->exited && moved_at_a_failure(process)) ||
	    (grace && state->moved_at && state->latest < state->moved_at + grace)) {
		tt_map_each(const struct thread, thread, &state->hung)
			report_thread(process, thread, true, report);
		return;
	}
	if (process->exited && !process->outcome.signal)
		return;
	tt_map_each(const struct thread, thread, &state->threads)
		if (!process->exited || !tt_map_find(&state->aside, thread->last.tid))
			report_thread(process, thread, false, report);
	tt_map_each(const struct thread, thread, &state->aside)
		if (process->exited && thread->set_aside_at + DYING >= state->alive_at)
			report_thread(process, thread, false, report);
}

static void destroy_process(struct tt_process *process)
{
	tt_map_clear(&state_of(process)->threads);
	tt_map_clear(&state_of(process)->aside);
	tt_map_clear(&state_of(process)->leavings);
	tt_map_clear(&state_of(process)->hung);
}

const struct tt_reducer tt_thread_evidence_reducer = {
	.items[TT_ITEM_SAMPLE] = put_sample,
	.items[TT_ITEM_THREAD_TIME] = put_thread_time,
	.calls = { { TT_ON(TRANSFER_END), .exit = exit_transfer } },
	.report_process = report_process,
	.destroy_process = destroy_process,
};
