/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The registers of x86-64, and where its calling convention puts things. */
#pragma once

/* A member of struct task_struct, so it comes first. */
struct thread_struct {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

#include "vmlinux/common.h"
#include "vmlinux/x86_64/conditions.h"

/* User-visible ABI, so it needs no relocation. */
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, cs, flags, sp, ss;
};

struct bpf_perf_event_data {
	struct pt_regs regs;
	__u64 sample_period;
};

/* What pthread_self() returns. */
#define THREAD_POINTER(task) BPF_CORE_READ(task, thread.fsbase)

#define STACK_POINTER(registers) ((registers)->sp)
#define FRAME_POINTER(registers) ((registers)->bp)
#define INSTRUCTION_POINTER(registers) ((registers)->ip)
#define RETURN_VALUE(registers) ((registers)->ax)
#define CONDITION_FLAGS(registers) ((registers)->flags)
#define REGISTER_ARGUMENTS 6
#define ARGUMENT_REGISTERS(r)                                        \
	{                                                            \
		(r)->di, (r)->si, (r)->dx, (r)->cx, (r)->r8, (r)->r9 \
	}

/* From the stack pointer at entry, past the return address, to the first argument on the stack. */
#define STACK_ARGUMENTS_OFFSET 8

/* A function that calls none may keep this much below the stack pointer. */
#define RED_ZONE 128

#define IS_USER_MODE(registers) ((registers)->cs & 3)
#define BREAKPOINT 0xcc
#define FUNCTION_ALIGNMENT 16

/* Of the registers that a thread left user space with. The number is -1 outside a system call. */
#define SYSTEM_CALL(registers) ((long)(registers)->orig_ax)
#define SYSTEM_CALL_ARGUMENTS(r)                                      \
	{                                                             \
		(r)->di, (r)->si, (r)->dx, (r)->r10, (r)->r8, (r)->r9 \
	}

enum system_call {
	SYS_poll = 7,
	SYS_select = 23,
	SYS_nanosleep = 35,
	SYS_rt_sigtimedwait = 128,
	SYS_futex = 202,
	SYS_restart_syscall = 219,
	SYS_clock_nanosleep = 230,
	SYS_epoll_wait = 232,
	SYS_pselect6 = 270,
	SYS_ppoll = 271,
	SYS_epoll_pwait = 281,
	SYS_epoll_pwait2 = 441,
};
