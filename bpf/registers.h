/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the registers and the stack of a thread's user code. */
#pragma once

#include "bpf/tasks.h"

#include "bpf/inspector_records.h"

static __always_inline void read_user_registers(struct task_struct *task,
						struct tt_user_registers *registers)
{
	struct pt_regs *saved = (struct pt_regs *)registers->words;

	bpf_probe_read_kernel(saved, sizeof(*saved), (void *)bpf_task_pt_regs(task));
	registers->instruction = INSTRUCTION_POINTER(saved);
	registers->stack_pointer = STACK_POINTER(saved);
	registers->frame_pointer = FRAME_POINTER(saved);
}

/*
 * From @start to the end of the stack: a device's registers may be mapped right behind it. glibc
 * and musl put a thread's descriptor above its stack. Of a stack that is neither that nor the main
 * one, such as a fibre's, the end is not known.
 */
static __always_inline __u64 stack_size(struct task_struct *task, __u64 start, __u64 most)
{
	__u64 to_main = task->mm->start_stack + sizeof(long) - start;
	__u64 to_descriptor = THREAD_POINTER(task) - start;
	__u64 size = to_main < to_descriptor ? to_main : to_descriptor;

	return size < most ? size : most;
}
