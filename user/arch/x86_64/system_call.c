/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The registers in which x86-64 passes a system call. */
#include "arch/system_call.h"

#include <asm/ptrace.h>
#include <string.h>

struct tt_system_call tt_system_call_in(const uint64_t *registers)
{
	struct pt_regs saved;

	memcpy(&saved, registers, sizeof(saved));
	return (struct tt_system_call){
		(int64_t)saved.orig_rax,
		{ saved.rdi, saved.rsi, saved.rdx, saved.r10, saved.r8, saved.r9 },
	};
}
