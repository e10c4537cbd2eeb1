/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps the account of where each sampled thread's time goes. The scheduler counts the time that a
 * thread runs and the time that it waits for a CPU. The rest is sleep, whose kind is noted as the
 * thread leaves its CPU. An account can be brought up to date at any moment, by the thread itself
 * or by a poll, and stays whole if switches go unseen. It is kept by the clock of the run queues,
 * since the scheduler's counters are.
 */
#pragma once

#include "bpf/tasks.h"

#include "bpf/sample_records.h"

/* With more switches unseen than this, the last is a poor witness for them all. */
#define FEW_SWITCHES 8
#define SLEEP_MEMORY 250000000

struct account {
	__u64 at;
	__u64 switches, runtime, delay; /* the scheduler's counters at that time */
	__u64 queue, throttle_clock; /* its struct cfs_rq, and how long that had been throttled */
	__u64 left_at;
	struct tt_times times;
	struct tt_absence absence;
	__u64 seen_sleep, seen_gil; /* lately, in absences whose beginning was seen */
	bool inferred;
};

/* What the scheduler says of a thread now, with the part that is in progress. */
struct observation {
	__u64 now;
	__u64 switches, runtime, delay, arrived_at;
	__u64 queue;
	__u64 false_delay; /* the part of the delay in which it has slept */
	bool on_cpu;
};

static __always_inline __u64 least(__u64 one, __u64 other)
{
	return one < other ? one : other;
}

/* 0 if the clock or the counter seems to have gone back. */
static __always_inline __u64 growth(__u64 from, __u64 to)
{
	return (__s64)(to - from) > 0 ? to - from : 0;
}

static __always_inline __u64 switches_of(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* The member is an int in some kernels, and a byte in others. */
static __always_inline bool is_on_cpu(struct task_struct *task)
{
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro covers every size
	return BPF_CORE_READ_BITFIELD(task, on_cpu);
}

static __always_inline __u64 queue_clock(struct task_struct *task)
{
	return task->se.cfs_rq->rq->clock;
}

/* The scheduler counts this for each CPU of each cgroup, of either version, and its parents too. */
__noinline __u64 throttle_clock(__u64 address, __u64 now)
{
	struct cfs_rq *queue = (void *)address;
	struct rq *rq;
	__u64 since;

	if (bpf_core_field_exists(queue->throttled_clock_self_time)) {
		since = BPF_CORE_READ(queue, throttled_clock_self);
		return BPF_CORE_READ(queue, throttled_clock_self_time) +
		       (since ? growth(since, now) : 0);
	}
	if (!bpf_core_field_exists(queue->throttled_clock_pelt_time))
		return 0;
	if (!BPF_CORE_READ(queue, throttle_count))
		return BPF_CORE_READ(queue, throttled_clock_pelt_time);
	rq = BPF_CORE_READ(queue, rq);
	now += BPF_CORE_READ(rq, clock_pelt) - BPF_CORE_READ(rq, lost_idle_time) -
	       BPF_CORE_READ(rq, clock);
	return BPF_CORE_READ(queue, throttled_clock_pelt_time) +
	       growth(BPF_CORE_READ(queue, throttled_clock_pelt), now);
}

/* A queue's clock stands still between ticks, so @now may be later. */
static __always_inline void observe(struct observation *seen, struct task_struct *task, __u64 now)
{
	struct cfs_rq *queue = task->se.cfs_rq;
	__u64 clock = queue->rq->clock, ahead = growth(clock, now), queued_at;

	seen->now = clock + ahead;
	seen->switches = switches_of(task);
	seen->on_cpu = is_on_cpu(task);
	seen->arrived_at = task->sched_info.last_arrival;
	seen->runtime = task->se.sum_exec_runtime;
	if (seen->on_cpu)
		seen->runtime += growth(task->se.exec_start, queue->rq->clock_task + ahead);
	seen->delay = task->sched_info.run_delay;
	queued_at = task->sched_info.last_queued;
	if (queued_at)
		seen->delay += growth(queued_at, seen->now);
	/*
	 * Since Linux 6.12 a sleeper may stay in its queue for a while. If it is moved to another
	 * CPU then, the scheduler takes it to wait for all the rest of its sleep.
	 */
	seen->false_delay = queued_at && task->__state ? growth(queued_at, seen->now) : 0;
	seen->queue = (__u64)BPF_CORE_READ(task, se.cfs_rq);
}

static __always_inline void add_times(struct tt_times *sum, const struct tt_times *more)
{
	sum->running += more->running;
	sum->runnable += more->runnable;
	sum->throttled += more->throttled;
	sum->gil += more->gil;
	sum->blocked += more->blocked;
}

static __always_inline __u64 total_of(const struct tt_times *times)
{
	return times->running + times->runnable + times->throttled + times->gil + times->blocked;
}

static __always_inline void open_account(struct account *account, const struct observation *seen)
{
	*account = (struct account){ .at = seen->now,
				     .switches = seen->switches,
				     .runtime = seen->runtime,
				     .delay = seen->delay,
				     .queue = seen->queue,
				     .throttle_clock = throttle_clock(seen->queue, seen->now),
				     .absence.flags = TT_ABSENCE_OVER };
}

static __always_inline void begin_absence(struct account *account, __u32 flags, __u64 futex)
{
	account->absence = (struct tt_absence){ account->switches, futex, .flags = flags };
	account->left_at = account->at;
}

/* Whether the thread has left a CPU unseen. With @leaving, it is doing so now, and that is seen. */
static __always_inline bool has_missed(const struct account *account,
				       const struct observation *seen, bool leaving)
{
	if (seen->switches - account->switches > leaving)
		return true;
	return account->absence.flags & TT_ABSENCE_OVER &&
	       (!seen->on_cpu || seen->arrived_at > account->at);
}

/* How much of the time since the last update belongs to the absence that was in progress. */
static __always_inline __u64 absent_part(const struct account *account,
					 const struct observation *seen, __u64 span, __u64 ran)
{
	if (account->absence.flags & TT_ABSENCE_OVER)
		return 0;
	if (!seen->on_cpu)
		return span;
	if (seen->arrived_at > account->left_at)
		return least(growth(account->at, seen->arrived_at), span);
	/* No arrival is noted for a thread that was preempted on its way to sleep. */
	return span - ran;
}

/* Sleeps that went unseen are taken to be like those before them, or else like the latest. */
static __always_inline __u64 gil_part(struct account *account, const struct observation *seen,
				      __u64 sleep, bool missed)
{
	__u64 part = account->absence.flags & TT_ABSENCE_GIL ? sleep : 0;

	if (missed && seen->switches - account->switches > FEW_SWITCHES && account->seen_sleep)
		return sleep * ((account->seen_gil << 10) / account->seen_sleep) >> 10;
	if (missed || account->absence.flags & TT_ABSENCE_FOUND)
		return part;
	if (account->seen_sleep > SLEEP_MEMORY) {
		account->seen_sleep /= 2;
		account->seen_gil /= 2;
	}
	account->seen_sleep += sleep;
	account->seen_gil += part;
	return part;
}

/* Books the time since the last update, and leaves in @absent the part that was off the CPU. */
__noinline int update_account(struct account *account, const struct observation *seen,
			      struct tt_times *absent, bool missed)
{
	__u64 span, ran, delayed, off, waited, throttled;

	if (!account || !seen || !absent)
		return 0;
	span = growth(account->at, seen->now);
	ran = least(growth(account->runtime, seen->runtime), span);
	delayed = growth(account->delay, seen->delay);
	off = missed ? span - ran : absent_part(account, seen, span, ran);
	waited = least(growth(least(seen->false_delay, span), delayed), off);
	if (!missed && account->absence.flags & TT_ABSENCE_PREEMPTED)
		waited = off;
	throttled = throttle_clock(account->queue, seen->now);
	*absent = (struct tt_times){ 0 };
	absent->throttled = least(growth(account->throttle_clock, throttled), waited);
	absent->runnable = waited - absent->throttled;
	absent->gil = gil_part(account, seen, off - waited, missed);
	absent->blocked = off - waited - absent->gil;
	add_times(&account->times, absent);

	/* On a CPU and yet not running: a hypervisor or an interrupt has kept it waiting. */
	ran = least(ran, span - off);
	account->times.running += ran;
	account->times.runnable += span - off - ran;

	account->at += span;
	account->switches = seen->switches;
	account->runtime += growth(account->runtime, seen->runtime);
	account->delay += delayed;
	account->throttle_clock =
		account->queue == seen->queue ? throttled : throttle_clock(seen->queue, seen->now);
	account->queue = seen->queue;
	account->inferred |= missed;
	return 0;
}
