/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel emulates a push, but not a return. The flush is 64 KiB of code in short blocks. */
#include "arch/timed_code.h"

__asm__(".pushsection .text\n"
	".globl tt_emulated_hit, tt_stepped_hit, tt_flush_decoded_code\n"
	".hidden tt_emulated_hit, tt_stepped_hit, tt_flush_decoded_code\n"
	"tt_emulated_hit: push %rbx; pop %rbx; ret\n"
	"tt_stepped_hit: ret\n"
	"tt_flush_decoded_code: .rept 8192; jmp 1f; 1: nop; mov $0, %eax; .endr; ret\n"
	".popsection\n");
