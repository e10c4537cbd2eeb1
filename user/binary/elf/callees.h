/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where a call or a jump ends up, once the linker's stubs and slots are seen through. */
#pragma once

#include "arch/instruction.h"
#include "binary/elf/file.h"

enum tt_callee_kind {
	TT_CALLEE_UNKNOWN,
	TT_CALLEE_RELEASES, /* gives back memory or a lock, and cannot throw */
	TT_CALLEE_THROWS,   /* never returns, though the process may go on */
	TT_CALLEE_ABORTS,
};

struct tt_callee {
	uint64_t address;      /* 0 unless it is in this file */
	const char *name;      /* if the dynamic linker binds it by one */
	uint64_t slot;	       /* in which it does so */
	uint64_t unnamed_slot; /* or one that no name binds */
	uint64_t stub_end;     /* 0 unless the instruction's target is a stub */
	enum tt_callee_kind kind;
};

int tt_find_callee(struct tt_binary *binary, const struct tt_instruction *instruction,
		   struct tt_callee *callee);

/* Whether it is `memset`, in which `calloc` may end, and which returns its first argument. */
bool tt_callee_is_memset(const struct tt_binary *binary, const struct tt_callee *callee);
