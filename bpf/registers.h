/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the registers and the stack of a thread's user code. */
#pragma once

#include "bpf/stack_bounds.h"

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
