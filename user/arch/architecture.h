/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The numbers and names in which processors differ. Each header of this folder is implemented once
 * for each architecture, in a subfolder that the Makefile picks by ARCH.
 */
#pragma once

#include "base/common.h"

#define TT_REGISTER_WORDS 21 /* of struct pt_regs */
#define TT_KEPT_REGISTERS 6  /* that a call leaves as they were, besides the stack pointer */
#define TT_ARGUMENT_REGISTERS 6

struct tt_architecture {
	const char *name;

	uint16_t elf_machine;
	uint32_t slot_relocations[2]; /* those that bind a slot to a function by its name */
	uint32_t relative_relocation, symbol_relocation; /* those that make a pointer in data */
	uint32_t indirect_relocation; /* binds a slot to what a resolver picks for the processor */

	uint32_t dwarf_stack_pointer, dwarf_frame_pointer;
	uint8_t dwarf_kept[TT_KEPT_REGISTERS];
	uint8_t dwarf_words[17];    /* for each of DWARF's registers, its word in struct pt_regs */
	int32_t entry_frame_offset; /* from the stack pointer at entry to the frame's address */

	/* A register is a bit, whose number is that of its word in struct pt_regs. */
	uint32_t result_register, stack_register, instruction_register;
	uint8_t argument_words[TT_ARGUMENT_REGISTERS];
	uint8_t saved_registers; /* the words of struct pt_regs */

	uint8_t shortest_call, longest_call; /* of an imported function, in bytes */
	uint8_t longest_indirect_call;
	uint8_t breakpoint; /* the first byte of a site while it is probed */

	/* glibc's struct pthread, where the thread pointer leads, is no larger. */
	size_t thread_descriptor_size;
};

extern const struct tt_architecture tt_architecture;

static inline uint8_t tt_stack_word(void)
{
	return tt_architecture.dwarf_words[tt_architecture.dwarf_stack_pointer];
}

/* Of the calls in which threads commonly sleep; NULL for any other. */
const char *tt_system_call_name(long number);
