/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/elf/callees.h"

#include "base/pattern.h"
#include "binary/elf/pointers.h"
#include "binary/elf/symbols.h"

#define MAX_STUB_INSTRUCTIONS 3
#define STACK_CHECK_FAILURE "__stack_chk_fail"

/* What the C and C++ standards and ABIs promise. */
static const struct {
	const char *pattern;
	enum tt_callee_kind kind;
} known_functions[] = {
	{ "free", TT_CALLEE_RELEASES },
	{ "_ZdlPv*", TT_CALLEE_RELEASES },
	{ "_ZdaPv*", TT_CALLEE_RELEASES },
	{ "pthread_mutex_unlock", TT_CALLEE_RELEASES },
	{ STACK_CHECK_FAILURE, TT_CALLEE_ABORTS },
	{ "abort", TT_CALLEE_ABORTS },
	{ "__assert_fail", TT_CALLEE_ABORTS },
	{ "_ZSt9terminatev", TT_CALLEE_ABORTS },
	{ "exit", TT_CALLEE_THROWS },
	{ "_Unwind_Resume", TT_CALLEE_THROWS },
	{ "__cxa_throw", TT_CALLEE_THROWS },
	{ "__cxa_rethrow", TT_CALLEE_THROWS },
	{ "_ZSt*__throw_*", TT_CALLEE_THROWS },
};

static enum tt_callee_kind kind_of(const char *name)
{
	for (size_t i = 0; i < TT_ARRAY_SIZE(known_functions); i++)
		if (tt_pattern_match(known_functions[i].pattern, name, NULL))
			return known_functions[i].kind;
	return TT_CALLEE_UNKNOWN;
}

static int resolve_slot(struct tt_binary *binary, uint64_t address, struct tt_callee *callee)
{
	const struct tt_pointer *slot;

	if (tt_read_slots(binary))
		return -ENOMEM;
	slot = tt_pointer_at(&binary->slots, address);
	if (!slot) {
		callee->unnamed_slot = address;
		return 0;
	}
	callee->slot = address;
	callee->name = slot->symbol;
	callee->kind = kind_of(slot->symbol);
	callee->address = slot->target;
	return 0;
}

static int resolve_stub(struct tt_binary *binary, uint64_t address, struct tt_callee *callee)
{
	struct tt_instruction instruction;

	for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++) {
		if (!tt_decode(tt_binary_bytes(binary, address, PF_X), address, &instruction))
			break;
		address += instruction.length;
		if (instruction.flow == TT_FLOW_JUMP &&
		    instruction.reference == TT_REFERENCE_SLOT) {
			callee->stub_end = address;
			return resolve_slot(binary, instruction.target, callee);
		}
		if (instruction.flow != TT_FLOW_NEXT)
			break;
	}
	return 0;
}

static int resolve_code(struct tt_binary *binary, uint64_t address, struct tt_callee *callee)
{
	tt_vector_each(range, &binary->stub_ranges)
		if (tt_range_holds(*range, address))
			return resolve_stub(binary, address, callee);
	callee->address = address;
	return 0;
}

/* The C library calls its own without a stub. */
static int remember_stack_check(struct tt_binary *binary)
{
	struct tt_callee *callee;
	uint64_t address;

	if (tt_binary_find_export(binary, STACK_CHECK_FAILURE, &address))
		return 0;
	callee = tt_map_obtain(&binary->callees, address, sizeof(*callee));
	if (!callee)
		return -ENOMEM;
	*callee = (struct tt_callee){ .address = address, .kind = TT_CALLEE_ABORTS };
	return 0;
}

int tt_find_callee(struct tt_binary *binary, const struct tt_instruction *instruction,
		   struct tt_callee *callee)
{
	struct tt_callee *known;
	int result;

	*callee = (struct tt_callee){ 0 };
	if (instruction->reference == TT_REFERENCE_SLOT)
		return resolve_slot(binary, instruction->target, callee);
	if (instruction->reference != TT_REFERENCE_CODE)
		return 0;
	if (!tt_map_count(&binary->callees) && remember_stack_check(binary))
		return -ENOMEM;
	known = tt_map_find(&binary->callees, instruction->target);
	if (known) {
		*callee = *known;
		return 0;
	}
	result = resolve_code(binary, instruction->target, callee);
	if (result)
		return result;
	known = tt_map_obtain(&binary->callees, instruction->target, sizeof(*known));
	if (!known)
		return -ENOMEM;
	*known = *callee;
	return 0;
}

bool tt_callee_is_memset(const struct tt_binary *binary, const struct tt_callee *callee)
{
	uint64_t resolver;

	if (callee->name)
		return !strcmp(callee->name, "memset");
	resolver = callee->unnamed_slot ? tt_resolver_of_slot(binary, callee->unnamed_slot) : 0;
	return resolver && resolver == tt_binary_find_object(binary, "memset");
}
