/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of a static probe that are written in assembly: its instruction and its operands. */
#pragma once

#include "base/common.h"

struct tt_usdt_argument {
	enum {
		TT_USDT_CONSTANT,
		TT_USDT_REGISTER,
		TT_USDT_MEMORY,
	} kind;
	uint8_t size;
	uint8_t saved_at; /* the register's place in struct pt_regs, in words */
	int64_t number;	  /* the constant, or the offset from the register */
};

/* Whether @code starts with the kind of nop that is safe to probe. */
bool tt_is_usdt_site(struct tt_bytes code);

/* Fills in all but the size. False for a place that cannot be read. */
bool tt_parse_usdt_operand(const char *text, struct tt_usdt_argument *argument);

/* Adds a whole word in that place to the arguments in @text. False if that cannot be written. */
bool tt_append_usdt_argument(const struct tt_usdt_argument *argument, char *text, size_t size);

/* The note that <sys/sdt.h> would write, around a nop that is sure to be the shortest. */
#define TT_PROBE(name, semaphore, a, b, c, d, e, f)                                    \
	__asm__ volatile("1: nop\n"                                                    \
			 ".pushsection .note.stapsdt, \"\", @note\n"                   \
			 ".balign 4\n"                                                 \
			 ".long 8, 3f - 2f, 3\n"                                       \
			 ".asciz \"stapsdt\"\n"                                        \
			 "2: .quad 1b, 0, " #semaphore "\n"                            \
			 ".asciz \"tensortap\", \"" #name                              \
			 "\", \"8@%0 8@%1 8@%2 8@%3 8@%4 8@%5\"\n"                     \
			 "3: .balign 4\n"                                              \
			 ".popsection"                                                 \
			 :                                                             \
			 : "r"((uint64_t)(a)), "r"((uint64_t)(b)), "r"((uint64_t)(c)), \
			   "r"((uint64_t)(d)), "r"((uint64_t)(e)), "r"((uint64_t)(f))  \
			 : "memory")
