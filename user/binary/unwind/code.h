/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Derives the rule of an instruction from the code itself, for assembly and generated code that has
 * no unwind table. It needs no symbol, since it looks ahead to a return and never back.
 */
#pragma once

#include "binary/elf/file.h"
#include "binary/unwind/rule.h"

/* The code that can be seen. */
struct tt_machine_code {
	struct tt_bytes bytes;
	uint64_t address;
};

/* Whether a call ends just before @address, so that it can be a return address. */
bool tt_follows_call(struct tt_machine_code code, uint64_t address);

/*
 * The rule at @address, which is a return address if @after_call. It also holds for the
 * instructions from there up to *@end, and so does the lack of one.
 */
struct tt_unwind_rule tt_rule_from_code(struct tt_machine_code code, uint64_t address,
					bool after_call, uint64_t *end);
