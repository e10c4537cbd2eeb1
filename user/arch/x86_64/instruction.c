/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decodes x86-64 with Zydis, and knows which instructions the kernel probes and emulates. */
#include "arch/instruction.h"

#include <Zydis/Zydis.h>
#include <string.h>

#define WORD 8

static const ZydisRegister argument_registers[] = {
	ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDX,
	ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_R8,	ZYDIS_REGISTER_R9,
};

struct decoded {
	ZydisDecoder decoder;
	ZydisDecoderContext context;
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode_head(struct tt_bytes code, struct decoded *decoded)
{
	ZydisDecoderInit(&decoded->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoded->decoder, &decoded->context,
							  code.data, code.size, &decoded->head));
}

static bool decode_operands(struct decoded *decoded)
{
	return !decoded->head.operand_count ||
	       ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoded->decoder, &decoded->context,
						       &decoded->head, decoded->operands,
						       decoded->head.operand_count));
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static uint32_t register_bit(ZydisRegister name)
{
	/* Where struct pt_regs has rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi and r8 to r15. */
	static const uint8_t words[] = { 10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return 0;
	return TT_BIT(words[whole - ZYDIS_REGISTER_RAX]);
}

static uint32_t written_registers(const struct decoded *decoded)
{
	uint32_t written = 0;

	for (size_t i = 0; i < decoded->head.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			written |= register_bit(operand->reg.value);
	}
	return written;
}

static enum tt_flow flow_of(const ZydisDecodedInstruction *head)
{
	if (head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return TT_FLOW_STRANGE;
	switch (head->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return TT_FLOW_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return TT_FLOW_CALL;
	case ZYDIS_MNEMONIC_RET:
		return head->raw.imm[0].size ? TT_FLOW_STRANGE : TT_FLOW_RETURN;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
		return TT_FLOW_TRAP;
	default:
		if (head->meta.category == ZYDIS_CATEGORY_RET ||
		    head->meta.category == ZYDIS_CATEGORY_SYSRET)
			return TT_FLOW_STRANGE;
		return head->raw.imm[0].is_relative ? TT_FLOW_BRANCH : TT_FLOW_NEXT;
	}
}

static void describe_reference(const ZydisDecodedInstruction *head,
			       struct tt_instruction *instruction)
{
	uint64_t next = instruction->address + head->length;

	if (head->raw.imm[0].is_relative) {
		instruction->reference = TT_REFERENCE_CODE;
		instruction->target = next + head->raw.imm[0].value.u;
	} else if (head->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
		instruction->target = next + (uint64_t)head->raw.disp.value;
		if (instruction->flow != TT_FLOW_NEXT)
			instruction->reference = TT_REFERENCE_SLOT;
		else if (head->mnemonic == ZYDIS_MNEMONIC_LEA)
			instruction->reference = TT_REFERENCE_ADDRESS;
	}
}

static bool may_name_pointer(unsigned int field)
{
	return (field & 7) == 4 || (field & 7) == 5;
}

/* Spares most instructions the decoding of their operands. */
static bool may_change_pointers(const ZydisDecodedInstruction *head)
{
	if (head->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    !(head->attributes & ZYDIS_ATTRIB_HAS_MODRM) ||
	    head->meta.category == ZYDIS_CATEGORY_PUSH || head->meta.category == ZYDIS_CATEGORY_POP)
		return true;
	return (may_name_pointer(head->raw.modrm.reg) && !head->raw.rex.R) ||
	       (head->raw.modrm.mod == 3 && may_name_pointer(head->raw.modrm.rm) &&
		!head->raw.rex.B);
}

/* How an instruction whose first operand is one of the two pointers computes it. */
static enum tt_pointer_change assignment(const struct decoded *decoded, int32_t *offset)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];
	ZydisRegister base = ZYDIS_REGISTER_NONE;
	int64_t amount = 0;

	switch (decoded->head.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			break;
		base = decoded->operands[0].reg.value;
		amount = decoded->head.mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s
								      : -source->imm.value.s;
		break;
	case ZYDIS_MNEMONIC_MOV:
		if (source->type == ZYDIS_OPERAND_TYPE_REGISTER)
			base = source->reg.value;
		break;
	case ZYDIS_MNEMONIC_LEA:
		if (source->mem.index == ZYDIS_REGISTER_NONE)
			base = source->mem.base;
		amount = source->mem.disp.value;
		break;
	default:
		break;
	}
	*offset = (int32_t)amount;
	if (base == ZYDIS_REGISTER_RSP)
		return TT_POINTER_FROM_STACK;
	return base == ZYDIS_REGISTER_RBP ? TT_POINTER_FROM_FRAME : TT_POINTER_LOST;
}

static void describe_pointers(const struct decoded *decoded, struct tt_instruction *instruction)
{
	const ZydisDecodedOperand *first = &decoded->operands[0];
	ZydisMnemonic mnemonic = decoded->head.mnemonic;
	uint32_t written = written_registers(decoded);
	bool whole_word = decoded->head.operand_width == 64;

	if (written & register_bit(ZYDIS_REGISTER_RBP))
		instruction->frame = is_register(first, ZYDIS_REGISTER_RBP)
					     ? assignment(decoded, &instruction->offset)
					     : TT_POINTER_LOST;
	if (!(written & register_bit(ZYDIS_REGISTER_RSP)))
		return;
	if (whole_word && (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ)) {
		instruction->stack = TT_POINTER_FROM_STACK;
		instruction->offset = -WORD;
	} else if (whole_word &&
		   (mnemonic == ZYDIS_MNEMONIC_POPFQ ||
		    (mnemonic == ZYDIS_MNEMONIC_POP && !is_register(first, ZYDIS_REGISTER_RSP)))) {
		instruction->stack = TT_POINTER_FROM_STACK;
		instruction->offset = WORD;
	} else if (whole_word && mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		instruction->stack = TT_POINTER_FROM_FRAME;
		instruction->offset = WORD;
	} else {
		instruction->stack = is_register(first, ZYDIS_REGISTER_RSP)
					     ? assignment(decoded, &instruction->offset)
					     : TT_POINTER_LOST;
	}
}

static bool decode_flow(struct tt_bytes code, uint64_t address, struct decoded *decoded,
			struct tt_instruction *instruction)
{
	const ZydisDecodedInstruction *head = &decoded->head;

	if (!decode_head(code, decoded))
		return false;
	*instruction = (struct tt_instruction){
		.address = address,
		.length = head->length,
		.flow = flow_of(head),
		.padding = head->mnemonic == ZYDIS_MNEMONIC_NOP ||
			   head->mnemonic == ZYDIS_MNEMONIC_INT3,
	};
	describe_reference(head, instruction);
	return true;
}

bool tt_decode(struct tt_bytes code, uint64_t address, struct tt_instruction *instruction)
{
	struct decoded decoded;

	if (!decode_flow(code, address, &decoded, instruction))
		return false;
	if (instruction->flow != TT_FLOW_NEXT || !may_change_pointers(&decoded.head))
		return true;
	if (!decode_operands(&decoded))
		return false;
	describe_pointers(&decoded, instruction);
	return true;
}

static bool is_whole(ZydisRegister name)
{
	return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15;
}

static ZydisRegister whole_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_whole(operand->reg.value)
		       ? operand->reg.value
		       : ZYDIS_REGISTER_NONE;
}

/* Leaves out a move in which either is no whole register. */
static void add_move(struct tt_moves *moves, enum tt_move_kind kind, ZydisRegister name,
		     ZydisRegister base, int64_t offset)
{
	if (!is_whole(name) || !is_whole(base))
		return;
	moves->items[moves->count++] =
		(struct tt_move){ kind, __builtin_ctz(register_bit(name)),
				  __builtin_ctz(register_bit(base)), (int32_t)offset };
	if (kind != TT_MOVE_STORE)
		moves->clobbered &= ~register_bit(name);
}

static void add_access(struct tt_moves *moves, enum tt_move_kind kind, ZydisRegister name,
		       const ZydisDecodedOperand *memory)
{
	if (memory->type == ZYDIS_OPERAND_TYPE_MEMORY && !memory->mem.index &&
	    memory->mem.segment != ZYDIS_REGISTER_FS && memory->mem.segment != ZYDIS_REGISTER_GS)
		add_move(moves, kind, name, memory->mem.base, memory->mem.disp.value);
}

static void add_pop(struct tt_moves *moves, ZydisRegister name)
{
	add_move(moves, TT_MOVE_SUM, ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_RSP, WORD);
	add_move(moves, TT_MOVE_LOAD, name, ZYDIS_REGISTER_RSP, -WORD);
}

static void describe_moves(const struct decoded *decoded, struct tt_moves *moves)
{
	const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->head.mnemonic;

	switch (mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		add_move(moves, TT_MOVE_STORE, whole_register(first), ZYDIS_REGISTER_RSP, -WORD);
		__attribute__((fallthrough));
	case ZYDIS_MNEMONIC_PUSHFQ:
		add_move(moves, TT_MOVE_SUM, ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_RSP, -WORD);
		break;
	case ZYDIS_MNEMONIC_POP:
		add_pop(moves, whole_register(first));
		break;
	case ZYDIS_MNEMONIC_POPFQ:
		add_pop(moves, ZYDIS_REGISTER_NONE);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		add_move(moves, TT_MOVE_SUM, ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_RBP, 0);
		add_pop(moves, ZYDIS_REGISTER_RBP);
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			add_move(moves, TT_MOVE_SUM, whole_register(first), whole_register(first),
				 mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s
								: -second->imm.value.s);
		break;
	case ZYDIS_MNEMONIC_LEA:
		add_access(moves, TT_MOVE_SUM, whole_register(first), second);
		break;
	case ZYDIS_MNEMONIC_MOV:
		add_move(moves, TT_MOVE_SUM, whole_register(first), whole_register(second), 0);
		add_access(moves, TT_MOVE_LOAD, whole_register(first), second);
		add_access(moves, TT_MOVE_STORE, whole_register(second), first);
		break;
	default:
		break;
	}
}

bool tt_decode_moves(struct tt_bytes code, uint64_t address, struct tt_instruction *instruction,
		     struct tt_moves *moves)
{
	struct decoded decoded;

	*moves = (struct tt_moves){ 0 };
	if (!decode_flow(code, address, &decoded, instruction))
		return false;
	if (instruction->flow != TT_FLOW_NEXT)
		return true;
	if (!decode_operands(&decoded))
		return false;
	moves->written = moves->clobbered = written_registers(&decoded);
	if (decoded.head.operand_width == 64)
		describe_moves(&decoded, moves);
	return true;
}

bool tt_decode_access(struct tt_bytes code, struct tt_move *move)
{
	const ZydisDecodedOperand *operands;
	struct tt_moves moves = { 0 };
	struct decoded decoded;
	bool stores;

	if (!decode_head(code, &decoded) || decoded.head.meta.category != ZYDIS_CATEGORY_DATAXFER ||
	    decoded.head.operand_count_visible != 2 || !decode_operands(&decoded))
		return false;
	operands = decoded.operands;
	stores = operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
	if (operands[stores].type != ZYDIS_OPERAND_TYPE_REGISTER)
		return false;
	add_access(&moves, stores ? TT_MOVE_STORE : TT_MOVE_LOAD,
		   ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
						    operands[stores].reg.value),
		   &operands[!stores]);
	*move = moves.items[0];
	return moves.count;
}

static bool has_prefix(const ZydisDecodedInstruction *head, const char *prefixes)
{
	for (size_t i = 0; i < head->raw.prefix_count; i++)
		if (strchr(prefixes, head->raw.prefixes[i].value))
			return true;
	return false;
}

static bool is_relative_transfer(const ZydisDecodedInstruction *head)
{
	if (head->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return (head->opcode & 0xf0) == 0x80;
	return (head->opcode & 0xf0) == 0x70 || head->opcode == 0xe8 || head->opcode == 0xe9 ||
	       head->opcode == 0xeb;
}

/*
 * One instruction that the kernel refuses fails a whole link, so this is a small part of what
 * arch/x86/kernel/uprobes.c accepts. Long nops are left out because the kernel may rewrite a
 * probed one into a call, which overwrites the red zone.
 */
static bool is_probeable(const ZydisDecodedInstruction *head)
{
	static const char lock_segments_and_address_size[] = "\xf0\x26\x2e\x36\x3e\x67";
	static const char operand_size[] = "\x66";
	bool one_byte = head->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;

	if (head->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    (!one_byte && head->opcode_map != ZYDIS_OPCODE_MAP_0F) ||
	    has_prefix(head, lock_segments_and_address_size))
		return false;
	switch (flow_of(head)) {
	case TT_FLOW_NEXT:
		break;
	case TT_FLOW_JUMP:
	case TT_FLOW_RETURN:
		return !has_prefix(head, operand_size);
	default:
		return is_relative_transfer(head) && !has_prefix(head, operand_size);
	}
	switch (head->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return head->length == 1;
	case ZYDIS_MNEMONIC_MOV: /* but not of segment, control or debug registers */
		return one_byte && head->opcode != 0x8c && head->opcode != 0x8e;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
		return one_byte;
	case ZYDIS_MNEMONIC_ENDBR64:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_LEAVE:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_IMUL:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
	case ZYDIS_MNEMONIC_NEG:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_NOT:
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_XORPS:
		return true;
	default:
		return head->meta.category == ZYDIS_CATEGORY_DATAXFER && !one_byte &&
		       (head->meta.isa_ext == ZYDIS_ISA_EXT_SSE ||
			head->meta.isa_ext == ZYDIS_ISA_EXT_SSE2);
	}
}

/* Of the probeable ones. */
static bool is_emulated(const ZydisDecodedInstruction *head)
{
	if (head->mnemonic == ZYDIS_MNEMONIC_PUSH)
		return (head->opcode & 0xf8) == 0x50 &&
		       (head->length == 1 ||
			(head->length == 2 && head->raw.prefixes[0].value == 0x41));
	return head->mnemonic == ZYDIS_MNEMONIC_NOP || is_relative_transfer(head);
}

static bool is_brief(const ZydisDecodedInstruction *head)
{
	switch (head->meta.category) {
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSTEM:
	case ZYDIS_CATEGORY_STRINGOP:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_WAITPKG:
		return false;
	default:
		return head->mnemonic != ZYDIS_MNEMONIC_PAUSE &&
		       head->mnemonic != ZYDIS_MNEMONIC_CPUID &&
		       head->meta.isa_ext != ZYDIS_ISA_EXT_RTM;
	}
}

static void describe_memory(const struct decoded *decoded, const ZydisDecodedOperand *operand,
			    struct tt_effects *effects)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	bool plain = memory->index == ZYDIS_REGISTER_NONE && memory->segment == ZYDIS_REGISTER_SS &&
		     !effects->store;

	if (!memory->index && operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT) {
		effects->addressed_register = register_bit(memory->base);
		effects->address_offset = (int32_t)memory->disp.value;
	}
	if (memory->type == ZYDIS_MEMOP_TYPE_AGEN) {
		effects->adds_registers = memory->base && memory->index && memory->scale == 1;
		return;
	}
	if (!memory->base && memory->index && memory->scale == WORD)
		effects->fixed_array = memory->disp.value;
	if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return;
	if (plain && memory->base == ZYDIS_REGISTER_RSP)
		effects->store = TT_STORE_STACK;
	else if (plain && memory->base == ZYDIS_REGISTER_RBP)
		effects->store = TT_STORE_FRAME;
	else
		effects->store = TT_STORE_ELSEWHERE;
	if (decoded->head.meta.category != ZYDIS_CATEGORY_PUSH)
		effects->store_end = memory->disp.value + operand->size / 8;
}

static void describe_copy(const struct decoded *decoded, struct tt_effects *effects)
{
	const ZydisDecodedOperand *into = &decoded->operands[0], *from = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->head.mnemonic;

	if (mnemonic == ZYDIS_MNEMONIC_MOV && decoded->head.operand_width == 32 &&
	    into->type == ZYDIS_OPERAND_TYPE_REGISTER && from->type == ZYDIS_OPERAND_TYPE_REGISTER)
		effects->narrowed_register = register_bit(from->reg.value);
	if (decoded->head.operand_count_visible != 2 || decoded->head.operand_width != 64 ||
	    decoded->head.address_width != 64 || into->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return;
	if (mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		effects->copied_register = register_bit(from->reg.value);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.index == ZYDIS_REGISTER_NONE) {
		effects->copied_register = register_bit(from->mem.base);
		effects->copy_offset = (int32_t)from->mem.disp.value;
	} else if (mnemonic == ZYDIS_MNEMONIC_AND && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		effects->aligns_stack =
			into->reg.value == ZYDIS_REGISTER_RSP && from->imm.value.s < 0;
	}
}

static uint8_t word_of(ZydisRegister name)
{
	return ffs((int)(name == ZYDIS_REGISTER_RIP ? tt_architecture.instruction_register
						    : register_bit(name)));
}

static struct tt_source source_of(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	bool moves = head->mnemonic == ZYDIS_MNEMONIC_MOV || head->mnemonic == ZYDIS_MNEMONIC_LEA;
	const ZydisDecodedOperand *from = &decoded->operands[moves];
	int64_t offset;

	if ((!moves && head->mnemonic != ZYDIS_MNEMONIC_JMP) || head->operand_width != 64 ||
	    head->address_width != 64)
		return (struct tt_source){ 0 };
	if (from->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return (struct tt_source){ .base = word_of(from->reg.value) };
	if (from->type != ZYDIS_OPERAND_TYPE_MEMORY || from->mem.segment == ZYDIS_REGISTER_FS ||
	    from->mem.segment == ZYDIS_REGISTER_GS)
		return (struct tt_source){ 0 };
	/* A probe sees the address of the instruction itself, not that of the next. */
	offset = from->mem.disp.value + (from->mem.base == ZYDIS_REGISTER_RIP ? head->length : 0);
	return (struct tt_source){ .base = word_of(from->mem.base),
				   .index = word_of(from->mem.index),
				   .scale = from->mem.scale,
				   .loads = from->mem.type != ZYDIS_MEMOP_TYPE_AGEN,
				   .offset = (int32_t)offset };
}

struct tt_effects tt_decode_effects(struct tt_bytes code)
{
	struct tt_effects effects = { 0 };
	struct decoded decoded;
	const ZydisDecodedOperand *operands = decoded.operands;

	if (!decode_head(code, &decoded) || !decode_operands(&decoded))
		return effects;
	effects.probeable = is_probeable(&decoded.head);
	effects.emulated = effects.probeable && is_emulated(&decoded.head);
	if (effects.emulated && flow_of(&decoded.head) == TT_FLOW_BRANCH) {
		/* The low bit negates a condition. The fifth only keeps it from being 0. */
		effects.if_taken = 0x10 | (decoded.head.opcode & 0xf);
		effects.if_passed = effects.if_taken ^ 1;
	}
	effects.starts_with_lock = code.data[0] == 0xf0;
	effects.brief = is_brief(&decoded.head);
	effects.written_registers = written_registers(&decoded);
	effects.source = source_of(&decoded);
	describe_copy(&decoded, &effects);
	for (size_t i = 0; i < TT_ARRAY_SIZE(argument_registers); i++)
		if (effects.written_registers & register_bit(argument_registers[i]))
			effects.written_arguments |= TT_BIT(i);
	for (size_t i = 0; i < decoded.head.operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			describe_memory(&decoded, &operands[i], &effects);
	if (decoded.head.mnemonic == ZYDIS_MNEMONIC_JMP &&
	    operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
		effects.jump_register = register_bit(operands[0].reg.value);
	if (decoded.head.mnemonic != ZYDIS_MNEMONIC_ADD)
		return effects;
	if (operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		effects.adds_registers = true;
	else if (decoded.head.raw.imm[0].size == 32)
		effects.fixed_array = operands[1].imm.value.u;
	return effects;
}

/* lea DISPLACEMENT(%rip), REGISTER: a REX.W prefix, the opcode, ModRM and 32 bits. */
bool tt_skip_to_address_load(struct tt_bytes code, size_t *offset, uint64_t *target)
{
	const size_t length = 7;
	int32_t displacement;

	for (; *offset + length <= code.size; ++*offset) {
		const uint8_t *opcode =
			memchr(code.data + *offset + 1, 0x8d, code.size - length - *offset + 1);

		if (!opcode)
			break;
		*offset = opcode - 1 - code.data;
		if ((opcode[-1] & 0xf8) != 0x48 || (opcode[1] & 0xc7) != 0x05)
			continue;
		memcpy(&displacement, opcode + 2, sizeof(displacement));
		*target = *offset + length + displacement;
		return true;
	}
	return false;
}
