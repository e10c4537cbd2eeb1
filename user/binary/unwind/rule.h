/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How to get from the registers at an instruction to those of the function's caller. */
#pragma once

#include "arch/architecture.h"

/* As a base: the caller's stack pointer. */
#define TT_CALLERS_STACK UINT8_MAX

enum tt_location_kind {
	TT_LOCATION_LOST,
	TT_LOCATION_SUM,    /* the base plus the offset */
	TT_LOCATION_MEMORY, /* the word at that address */
};

struct tt_location {
	int32_t offset;
	uint8_t kind;
	uint8_t base; /* a word of struct pt_regs */
};

enum tt_rule_origin {
	TT_NO_RULE,
	TT_RULE_OF_TABLE,
	TT_RULE_OF_CODE,
	TT_RULE_OF_SIGNAL, /* it leads to an instruction that was interrupted, and not to a call */
	TT_RULE_OF_ROOT,   /* the thread starts here */
};

struct tt_unwind_rule {
	uint32_t origin;
	int32_t stack_addend; /* is added to what @stack gives */
	struct tt_location stack, instruction;
	struct tt_location kept[TT_KEPT_REGISTERS]; /* in the order of the architecture's list */
};

static inline uint8_t tt_frame_word(void)
{
	return tt_architecture.dwarf_words[tt_architecture.dwarf_frame_pointer];
}
