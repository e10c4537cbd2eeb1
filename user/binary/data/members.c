/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/data/members.h"

#include "arch/instruction.h"
#include "binary/elf/file.h"

#define MAX_BYTES 4096

/*
 * The code is read in the order of its addresses, and not of its flow. So a register counts as the
 * object from the first copy on, though another path may have used it for something else since.
 */
bool tt_function_touches(struct tt_binary *binary, uint64_t address, int32_t offset)
{
	struct tt_bytes code = tt_binary_bytes(binary, address, PF_X);
	uint32_t copies = TT_BIT(tt_architecture.argument_words[0]);
	struct tt_instruction instruction;
	struct tt_extent extent;

	if (tt_binary_find_extent(binary, address, &extent))
		return false;
	code.size = TT_MIN(code.size, TT_MIN(extent.range.end - address, MAX_BYTES));
	while (code.size && tt_decode(code, address, &instruction)) {
		struct tt_effects effects = tt_decode_effects(code);

		if (effects.addressed_register & copies && effects.address_offset == offset)
			return true;
		if (effects.copied_register & copies && !effects.copy_offset)
			copies |= effects.written_registers;
		code.data += instruction.length;
		code.size -= instruction.length;
	}
	return false;
}
