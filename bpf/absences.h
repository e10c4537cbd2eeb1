/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells what a thread that is off its CPU waits for, and decides whose stack is copied. That must
 * be decided as the absence begins, when its length is not known. So it is drawn by lot, with a
 * chance that follows the length of earlier absences at the same place, and user space weighs each
 * by the chance that it had. A poor guess then costs precision, but favours no place.
 */
#pragma once

#include "bpf/sample_stacks.h"
#include "bpf/thread_times.h"

#define FUTEX_PRIVATE 128

#define PLACES 16
#define NEW_PLACE_BURST 64

/* How much time off the CPU a stack should stand for. */
volatile __u64 absence_period;

/* When new places will have their whole burst again. A race costs a stack more or less. */
__u64 new_places_due;

/* The recent lengths of a thread's absences. */
struct history {
	struct place {
		__u64 key, mean;
	} places[PLACES];
	__u64 mean;
	__u64 key; /* of the latest */
};

static __always_inline bool has_timeout(long call, const __u64 *arguments)
{
	switch (call) {
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_restart_syscall:
		return true;
	case SYS_poll:
		return (int)arguments[2] >= 0;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int)arguments[3] >= 0;
	case SYS_ppoll:
	case SYS_rt_sigtimedwait:
		return arguments[2] != 0;
	case SYS_futex:
	case SYS_epoll_pwait2:
		return arguments[3] != 0;
	case SYS_select:
	case SYS_pselect6:
		return arguments[4] != 0;
	default:
		return false;
	}
}

/* Returns bits of enum tt_absence_flag. @gil is the address of the thread's GIL, or 0. */
static __always_inline __u32 kind_of_sleep(const struct pt_regs *registers, __u64 gil, __u64 *futex)
{
	const __u64 arguments[] = SYSTEM_CALL_ARGUMENTS(registers);
	long call = SYSTEM_CALL(registers);
	__u32 flags = has_timeout(call, arguments) ? TT_ABSENCE_TIMED : 0;

	/* A timed wait goes on under another number after a stop, with its arguments in place. */
	if ((call == SYS_futex || call == SYS_restart_syscall) &&
	    tt_python_is_gil(gil, arguments[0]))
		flags |= TT_ABSENCE_GIL;
	else if (call != SYS_futex)
		return flags;
	*futex = arguments[0];
	return flags | TT_ABSENCE_FUTEX | (arguments[1] & FUTEX_PRIVATE ? 0 : TT_ABSENCE_SHARED);
}

/* One wrapper serves many callers, but seldom at one depth. Preemption is alike everywhere. */
static __always_inline __u64 place_key(const struct pt_regs *registers, __u32 flags)
{
	if (flags & TT_ABSENCE_PREEMPTED)
		return 1;
	return mix(mix(flags, STACK_POINTER(registers)), INSTRUCTION_POINTER(registers));
}

static __always_inline void learn_length(struct history *history, __u64 ns)
{
	struct place *place = &history->places[history->key % PLACES];

	history->mean = (3 * history->mean + ns) / 4;
	place->mean = place->key == history->key ? (3 * place->mean + ns) / 4 : ns;
	place->key = history->key;
}

static __always_inline bool may_try_new_place(__u64 now, __u64 period)
{
	__u64 from = new_places_due > now ? new_places_due : now;

	if (from - now >= NEW_PLACE_BURST * period)
		return false;
	new_places_due = from + period;
	return true;
}

/* Out of TT_CERTAIN, and never 0. */
static __always_inline __u32 chance_at(struct history *history, __u64 key, __u64 now)
{
	const struct place *place = &history->places[key % PLACES];
	__u64 period = absence_period, expected = place->mean;

	history->key = key;
	if (place->key != key)
		expected = may_try_new_place(now, period) ? period : history->mean;
	return expected >= period ? TT_CERTAIN : expected * TT_CERTAIN / period + 1;
}
