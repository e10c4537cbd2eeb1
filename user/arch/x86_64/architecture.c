/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The numbers and names of x86-64. */
#include "arch/architecture.h"

#include <elf.h>
#include <sys/syscall.h>

const struct tt_architecture tt_architecture = {
	.name = "x86-64",
	.elf_machine = EM_X86_64,
	.slot_relocations = { R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT },
	.relative_relocation = R_X86_64_RELATIVE,
	.symbol_relocation = R_X86_64_64,
	.indirect_relocation = R_X86_64_IRELATIVE,
	.dwarf_stack_pointer = 7,
	.dwarf_frame_pointer = 6,
	.dwarf_kept = { 3, 6, 12, 13, 14, 15 },
	.dwarf_words = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 },
	.entry_frame_offset = 8,
	.result_register = TT_BIT(10),
	.stack_register = TT_BIT(19),
	.instruction_register = TT_BIT(16),
	.argument_words = { 14, 13, 12, 11, 9, 8 },
	.saved_registers = TT_REGISTER_WORDS,
	.shortest_call = 5, /* to a stub */
	.longest_call = 6,  /* through a slot */
	.longest_indirect_call = 8,
	.breakpoint = 0xcc,
	.thread_descriptor_size = 2304,
};

#define NAMED(call) [SYS_##call] = #call

const char *tt_system_call_name(long number)
{
	static const char *const names[] = {
		NAMED(accept),	    NAMED(accept4),	  NAMED(clock_nanosleep), NAMED(connect),
		NAMED(epoll_pwait), NAMED(epoll_wait),	  NAMED(flock),		  NAMED(fsync),
		NAMED(futex),	    NAMED(ioctl),	  NAMED(nanosleep),	  NAMED(openat),
		NAMED(pause),	    NAMED(poll),	  NAMED(ppoll),		  NAMED(pread64),
		NAMED(pselect6),    NAMED(read),	  NAMED(readv),		  NAMED(recvfrom),
		NAMED(recvmsg),	    NAMED(rt_sigsuspend), NAMED(rt_sigtimedwait), NAMED(select),
		NAMED(sendmsg),	    NAMED(sendto),	  NAMED(wait4),		  NAMED(waitid),
		NAMED(write),	    NAMED(writev),
	};

	return (unsigned long)number < TT_ARRAY_SIZE(names) ? names[number] : NULL;
}
