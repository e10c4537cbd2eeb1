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
