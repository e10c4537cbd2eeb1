/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/unwind/table.h"

#include <dwarf.h>

static struct tt_location sum_of(uint64_t number, uint64_t offset)
{
	if (number >= TT_ARRAY_SIZE(tt_architecture.dwarf_words))
		return (struct tt_location){ 0 };
	return (struct tt_location){ (int32_t)offset, TT_LOCATION_SUM,
				     tt_architecture.dwarf_words[number] };
}

static struct tt_location sum_from(const Dwarf_Op *op)
{
	if (op->atom == DW_OP_bregx)
		return sum_of(op->number, op->number2);
	return sum_of((uint64_t)op->atom - DW_OP_breg0, op->number);
}

static struct tt_location loaded(struct tt_location address)
{
	address.kind = address.kind ? TT_LOCATION_MEMORY : TT_LOCATION_LOST;
	return address;
}

/* A frame that realigns the stack may keep the caller's pointer in a slot. */
static void read_stack(Dwarf_Frame *frame, struct tt_unwind_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return;
	if (count == 3 && ops[2].atom == DW_OP_plus_uconst)
		rule->stack_addend = (int32_t)ops[--count].number;
	if (count == 1)
		rule->stack = sum_from(ops);
	else if (count == 2 && ops[1].atom == DW_OP_deref)
		rule->stack = loaded(sum_from(ops));
}

/* Of a register that the table does not mention, gives @otherwise. */
static struct tt_location read_register(Dwarf_Frame *frame, int number,
					struct tt_location otherwise)
{
	struct tt_location slot = { 0, TT_LOCATION_MEMORY, TT_CALLERS_STACK };
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return (struct tt_location){ 0 };
	if (!count)
		return otherwise;
	if (count == 1 && ops->atom == DW_OP_regx)
		return sum_of(ops->number, 0);
	if (count != 2 || ops->atom != DW_OP_call_frame_cfa)
		return (struct tt_location){ 0 };
	slot.offset = (int32_t)ops[1].number;
	return ops[1].atom == DW_OP_plus_uconst ? slot : loaded(sum_from(&ops[1]));
}

struct tt_unwind_rule tt_rule_from_table(Dwarf_CFI *table, uint64_t address, struct tt_range *range)
{
	const struct tt_location undefined = { .kind = TT_LOCATION_SUM, .base = TT_CALLERS_STACK };
	tt_autofree Dwarf_Frame *frame = NULL;
	struct tt_unwind_rule rule = { 0 };
	Dwarf_Addr end;
	bool signal;
	int column;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return rule;
	column = dwarf_frame_info(frame, NULL, &end, &signal);
	rule.instruction = read_register(frame, column, undefined);
	read_stack(frame, &rule);
	if (rule.instruction.kind == undefined.kind && rule.instruction.base == undefined.base)
		rule.origin = TT_RULE_OF_ROOT;
	else if (rule.instruction.kind && rule.stack.kind)
		rule.origin = signal ? TT_RULE_OF_SIGNAL : TT_RULE_OF_TABLE;
	else
		return (struct tt_unwind_rule){ 0 };
	for (size_t i = 0; i < TT_KEPT_REGISTERS; i++) {
		uint8_t number = tt_architecture.dwarf_kept[i];

		rule.kept[i] = read_register(frame, number, sum_of(number, 0));
	}
	/* After a state is restored, libdw gives the start of the row that remembered it. */
	tt_range_narrow(range, address, end);
	return rule;
}
