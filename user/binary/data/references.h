/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which position-independent code takes the address of which data, and which code spins. */
#pragma once

#include "binary/binary.h"
#include "binary/elf/eh_frame.h"
#include "binary/elf/symbols.h"

typedef int tt_reference_visitor(void *context, const struct tt_unwind_record *code,
				 uint64_t target);

/* Visits each instruction that puts an address from @start up to @end in a register. */
int tt_binary_find_references(struct tt_binary *binary, uint64_t start, uint64_t end,
			      tt_reference_visitor *visit, void *context);

/*
 * The function that takes the address of the C string @text. Fails with -ENOENT if there is none,
 * and with -ENOTUNIQ if there are several. Cold parts with a frame are not functions here.
 */
int tt_binary_find_user_of_string(struct tt_binary *binary, const char *text, uint64_t *function);

/*
 * Visits, with no name, the functions that pause as a spinning loop does: by the instruction for
 * it, or by calling a function that does little else. One may be visited more than once.
 */
int tt_binary_find_spinners(struct tt_binary *binary, tt_symbol_visitor *visit, void *context);
