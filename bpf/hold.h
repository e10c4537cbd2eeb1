/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's part in holding a launched command. user/capture/hold.c tells the whole story. */
#pragma once

#include "bpf/state.h"

/* A spin is bounded by these loops: half a minute if it yields, and else 20 ms. */
#define SPIN_ROUNDS 512
#define YIELDING_LAPS 512
#define YIELDING_SPINS 512
#define BUSY_SPINS 2048

/* Marks, in place of a ticket, the time of a notice whose links are to be closed. */
#define UNTIL_CLOSED (1ULL << 63)

/* A closing also waits for the probe that waits for it, but only once its breakpoints are out. */
#define CLOSING_NS 1000000000ULL

volatile struct tt_hold_state hold;

/* Its records say nothing. It wakes the watchdog, as the ring of notices wakes the session. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} watchdog_wakeups SEC(".maps");

static __always_inline bool is_tracer_stopped(void)
{
	struct signal_struct *signal = (void *)own_signal;

	return BPF_CORE_READ(signal, flags) & (SIGNAL_STOP_STOPPED | SIGNAL_GROUP_EXIT);
}

/* These programs can outlive tensortap, in a forked child of the library's caller. */
static __always_inline bool is_tracer_running(void)
{
	return BPF_CORE_READ(current_task(), real_parent, tgid) == own_tgid && !is_tracer_stopped();
}

static __always_inline __u64 code_pages(void)
{
	return BPF_CORE_READ(current_task(), mm, exec_vm);
}

/* The linker calls its hook twice for each change, and the command need wait only once. */
static __always_inline bool is_code_noticed(void)
{
	return with_holds && hold.pid && local_pid(current_task()) == hold.pid &&
	       hold.code_pages == code_pages();
}

/*
 * Begins a hold whose ticket is @time, if the current process is the command. After an exec that
 * is a stop, which no other thread is there to notice; else the caller goes on to hold_wait().
 */
static __always_inline void hold_begin(__u32 pid, __u64 time, enum tt_notice_kind kind)
{
	bool after_exec = kind == TT_NOTICE_EXEC;

	if (!with_holds || !pid || pid != hold.pid)
		return;
	if (kind != TT_NOTICE_JUMP)
		hold.code_pages = after_exec ? 0 : code_pages();
	if (!is_tracer_running() || __sync_val_compare_and_swap(&hold.ticket, 0, TT_HOLD_BEGINNING))
		return;
	hold.thread = after_exec ? 0 : local_id(current_task());
	/* A watchdog that leaves clears the pid, and then looks at the ticket for the last time. */
	hold.ticket = pid != hold.pid || (after_exec && bpf_send_signal_thread(SIGSTOP)) ? 0 : time;
	bpf_ringbuf_output(&watchdog_wakeups, &time, sizeof(time), BPF_RB_FORCE_WAKEUP);
}

/* A thread never leaves while the watchdog is seizing it. */
static __always_inline bool must_wait(__u64 ticket)
{
	__u64 time = ticket & ~UNTIL_CLOSED;

	if (ticket & UNTIL_CLOSED)
		return closed_until < time && bpf_ktime_get_ns() - time < CLOSING_NS;
	return (hold.ticket == ticket && hold.asleep != ticket) || hold.seizing == ticket;
}

/* Returns whether the thread must still wait. */
static __always_inline bool spin(__u64 ticket, __u64 stack, const bool yields)
{
	for (int i = 0; i < (yields ? YIELDING_SPINS : BUSY_SPINS); i++) {
		char byte;

		if (!must_wait(ticket))
			return false;
		/* No helper yields the CPU as such, but this one does on its way to a page. */
		if (yields)
			bpf_copy_from_user_task(&byte, 1, (void *)stack, bpf_get_current_task_btf(),
						0);
		else
			bpf_ktime_get_ns();
	}
	return true;
}

/* Global, and two, for the same reasons as fetch_faulting() and fetch_resident(). */
__noinline int spin_yielding(__u64 ticket, __u64 stack)
{
	return may_fault && spin(ticket, stack, true);
}

__noinline int spin_busily(__u64 ticket)
{
	return with_holds && spin(ticket, 0, false);
}

__noinline int spin_laps(__u64 ticket, __u64 stack)
{
	for (int i = 0; may_fault && i < YIELDING_LAPS; i++)
		if (!spin_yielding(ticket, stack))
			return false;
	return true;
}

static __always_inline bool spin_a_round(__u64 ticket, __u64 stack)
{
	return may_fault ? spin_laps(ticket, stack) : spin_busily(ticket);
}

/* Returns whether the wait goes on as a sleep, once the thread has left the probe. */
static __always_inline bool hold_wait(__u64 ticket, __u64 stack)
{
	if (!with_holds || hold.ticket != ticket)
		return false;
	for (int i = 0; i < SPIN_ROUNDS && spin_a_round(ticket, stack) && is_tracer_running(); i++)
		continue;
	if (hold.asleep == ticket)
		return true;
	__sync_val_compare_and_swap(&hold.ticket, ticket, 0);
	spin_a_round(ticket, stack);
	return false;
}

/* A probe that cannot yield would only hold up the closing. */
static __always_inline void await_closing(__u64 time, __u64 stack)
{
	for (int i = 0; may_fault && i < SPIN_ROUNDS / 8 && !is_tracer_stopped(); i++)
		if (!spin_laps(time | UNTIL_CLOSED, stack))
			return;
}
