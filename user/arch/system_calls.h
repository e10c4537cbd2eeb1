/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The instruction that calls the kernel, and the registers that it takes. */
#pragma once

#include "base/common.h"

#define TT_SYSTEM_CALL_VALUES 6

/*
 * Words of struct pt_regs. The first holds the number, and later the result. The others hold the
 * first arguments, which the kernel leaves as they were.
 */
extern const uint8_t tt_system_call_words[TT_SYSTEM_CALL_VALUES];

/* Advances @offset to the next bytes of @code that would be one, if an instruction starts there. */
bool tt_skip_to_system_call(struct tt_bytes code, size_t *offset);

/* If @code starts by setting a whole register to a constant, the bit of that register; else 0. */
uint32_t tt_decode_constant(struct tt_bytes code, uint64_t *value);

struct tt_system_call {
	int64_t number; /* negative outside any */
	uint64_t arguments[6];
};

/* The one that a thread is in, by the words of the struct pt_regs with which it left user space. */
struct tt_system_call tt_system_call_in(const uint64_t *registers);
