/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the kernel knows of a blocked thread, and /proc does not tell. */
#pragma once

#include "bpf/records.h"

#define TT_INSPECTED_STACK (128 << 10)

/* Those with which a thread left user space. */
struct tt_user_registers {
	__u64 instruction, stack_pointer, frame_pointer;
	__u64 words[40]; /* struct pt_regs, with room for that of any processor */
};

struct tt_inspection {
	__u64 switches; /* how often it has left a CPU */
	__u64 on_cpu;	/* then its registers are stale */
	__u64 thread_pointer;
	__u64 stack_size; /* from the stack pointer on, up to TT_INSPECTED_STACK */
	struct tt_user_registers registers;
};
