/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The syscall instruction of x86-64, its registers, and what loads its number. */
#include "arch/system_calls.h"

#include <Zydis/Zydis.h>
#include <asm/ptrace.h>
#include <string.h>

#include "arch/instruction.h"

/* rax, rdi, rsi, rdx, r10 and r8. */
const uint8_t tt_system_call_words[] = { 10, 14, 13, 12, 7, 9 };

bool tt_skip_to_system_call(struct tt_bytes code, size_t *offset)
{
	const uint8_t *found = NULL;

	if (*offset < code.size)
		found = memmem(code.data + *offset, code.size - *offset, "\x0f\x05", 2);
	*offset = found ? (size_t)(found - code.data) : code.size;
	return found;
}

uint32_t tt_decode_constant(struct tt_bytes code, uint64_t *value)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const ZydisDecodedOperand *into = &operands[0], *from = &operands[1];
	ZydisDecodedInstruction head;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &head, operands)) ||
	    head.operand_count_visible != 2 || head.operand_width < 32 ||
	    into->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return 0;
	if (head.mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		*value = from->imm.value.u;
	else if (head.mnemonic == ZYDIS_MNEMONIC_XOR && from->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		 from->reg.value == into->reg.value)
		*value = 0;
	else
		return 0;
	return tt_decode_effects(code).written_registers;
}

struct tt_system_call tt_system_call_in(const uint64_t *registers)
{
	struct pt_regs saved;

	memcpy(&saved, registers, sizeof(saved));
	return (struct tt_system_call){
		(int64_t)saved.orig_rax,
		{ saved.rdi, saved.rsi, saved.rdx, saved.r10, saved.r8, saved.r9 },
	};
}
