/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Whichever way a function takes to a return, it must restore the same stack pointer and the same
 * registers. So one such way is run on symbols in place of values, and what the registers hold at
 * its end is the rule. No word of a stack is looked at, so a stale one cannot mislead.
 */
#include "binary/unwind/code.h"

#include "arch/instruction.h"

#define MAX_STEPS 30000
#define MAX_RUN 4096 /* bytes that one rule is extended over */
#define WORD ((int32_t)sizeof(uint64_t))
#define FIRST_LOAD TT_REGISTER_WORDS

/*
 * A term plus an offset. Terms below FIRST_LOAD are the registers at the start, and those from
 * there on are words of memory at the start. Each negative one is a value of which nothing is
 * known.
 */
struct value {
	int32_t term;
	uint32_t offset;
};

struct store {
	struct value address, value;
	size_t previous; /* on the same path, counted from 1 */
};

struct path {
	uint64_t address;
	struct value registers[TT_REGISTER_WORDS];
	size_t last_store;
	struct value highest_call; /* the stack pointer there */
	bool called;
	bool popped; /* the last change of the stack pointer restored a register */
};

typedef TT_VECTOR(struct path) paths;

struct search {
	struct tt_machine_code code;
	paths open, past_calls;
	TT_VECTOR(struct value) loads; /* their addresses */
	TT_VECTOR(struct store) stores;
	struct tt_map visited; /* the stack pointer at each instruction */
	int32_t last_unknown;
};

static struct tt_bytes code_at(struct tt_machine_code code, uint64_t address)
{
	uint64_t skipped = address - code.address;

	if (skipped >= code.bytes.size)
		return (struct tt_bytes){ 0 };
	return (struct tt_bytes){ code.bytes.data + skipped, code.bytes.size - skipped };
}

bool tt_follows_call(struct tt_machine_code code, uint64_t address)
{
	struct tt_instruction call;

	for (size_t length = 1; length <= tt_architecture.longest_indirect_call; length++)
		if (tt_decode(code_at(code, address - length), address - length, &call) &&
		    call.flow == TT_FLOW_CALL && call.length == length)
			return true;
	return false;
}

static uint8_t kept_word(size_t index)
{
	return tt_architecture.dwarf_words[tt_architecture.dwarf_kept[index]];
}

static uint32_t kept_registers(void)
{
	uint32_t kept = 0;

	for (size_t i = 0; i < TT_KEPT_REGISTERS; i++)
		kept |= TT_BIT(kept_word(i));
	return kept;
}

static struct value *stack_of(struct path *path)
{
	return &path->registers[tt_stack_word()];
}

static struct value unknown(struct search *search)
{
	return (struct value){ .term = --search->last_unknown };
}

static bool is_above(struct value value, struct value other)
{
	return value.term == other.term && (int32_t)(value.offset - other.offset) > 0;
}

static bool is_equal(struct value value, struct value other)
{
	return value.term == other.term && value.offset == other.offset;
}

/* Addresses of different terms are taken to differ: no sound code overwrites what it has saved. */
static struct value load(struct search *search, const struct path *path, struct value address)
{
	for (size_t at = path->last_store; at; at = search->stores.items[at - 1].previous)
		if (is_equal(search->stores.items[at - 1].address, address))
			return search->stores.items[at - 1].value;
	if (address.term < 0 || tt_vector_push(&search->loads, address))
		return unknown(search);
	return (struct value){ .term = FIRST_LOAD + (int32_t)search->loads.count - 1 };
}

static void clobber(struct search *search, struct path *path, uint32_t registers)
{
	for (; registers; registers &= registers - 1)
		path->registers[__builtin_ctz(registers)] = unknown(search);
}

static bool apply(struct search *search, struct path *path, const struct tt_moves *moves)
{
	struct value before = *stack_of(path);
	bool restores = false;

	for (size_t i = 0; i < moves->count; i++) {
		const struct tt_move *move = &moves->items[i];
		struct value sum = path->registers[move->base],
			     *word = &path->registers[move->word];

		sum.offset += move->offset;
		if (move->kind == TT_MOVE_SUM) {
			*word = sum;
		} else if (move->kind == TT_MOVE_LOAD) {
			*word = load(search, path, sum);
			restores = kept_registers() & TT_BIT(move->word);
		} else {
			if (tt_vector_push(&search->stores,
					   (struct store){ sum, *word, path->last_store }))
				return false;
			path->last_store = search->stores.count;
		}
	}
	clobber(search, path, moves->clobbered);
	if (!is_equal(before, *stack_of(path)))
		path->popped = restores;
	return true;
}

static void pass_call(struct search *search, struct path *path)
{
	if (!path->called || is_above(*stack_of(path), path->highest_call))
		path->highest_call = *stack_of(path);
	path->called = true;
	path->popped = false;
	clobber(search, path,
		(TT_BIT(TT_REGISTER_WORDS) - 1) &
			~(kept_registers() | tt_architecture.stack_register));
}

/* @stack is the caller's stack pointer. */
static struct tt_location place_of(const struct search *search, struct value value,
				   struct value stack)
{
	struct value address;

	if (value.term < 0)
		return (struct tt_location){ 0 };
	if (value.term < FIRST_LOAD)
		return (struct tt_location){ (int32_t)value.offset, TT_LOCATION_SUM, value.term };
	address = search->loads.items[value.term - FIRST_LOAD];
	if (value.offset)
		return (struct tt_location){ 0 };
	if (address.term == stack.term)
		return (struct tt_location){ (int32_t)(address.offset - stack.offset),
					     TT_LOCATION_MEMORY, TT_CALLERS_STACK };
	if (address.term < FIRST_LOAD)
		return (struct tt_location){ (int32_t)address.offset, TT_LOCATION_MEMORY,
					     address.term };
	return (struct tt_location){ 0 };
}

static struct tt_unwind_rule conclude(struct search *search, struct path *path)
{
	struct value slot = *stack_of(path), stack = { slot.term, slot.offset + WORD };
	struct tt_unwind_rule rule = { .origin = TT_RULE_OF_CODE,
				       .stack_addend = (int32_t)stack.offset };

	/* That call never returns, and what lies behind it is another function. */
	if (path->called && slot.term == path->highest_call.term &&
	    !is_above(slot, path->highest_call))
		return (struct tt_unwind_rule){ 0 };
	rule.stack = place_of(search, (struct value){ .term = stack.term }, unknown(search));
	rule.instruction = place_of(search, load(search, path, slot), stack);
	if (!rule.stack.kind || rule.instruction.kind != TT_LOCATION_MEMORY)
		return (struct tt_unwind_rule){ 0 };
	for (size_t i = 0; i < TT_KEPT_REGISTERS; i++)
		rule.kept[i] = place_of(search, path->registers[kept_word(i)], stack);
	return rule;
}

/* The way out lies ahead, so a branch that leads there is taken first. */
static bool branch(struct search *search, struct path *path, uint64_t target)
{
	const struct value *stack = tt_map_find(&search->visited, target);

	if (stack) {
		/* A loop that moves the stack pointer does so an unknown number of times. */
		if (stack->term == stack_of(path)->term && !is_equal(*stack, *stack_of(path)))
			*stack_of(path) = unknown(search);
		return true;
	}
	if (tt_vector_push(&search->open, *path))
		return false;
	*(target > path->address ? &path->address : &tt_vector_last(&search->open)->address) =
		target;
	return true;
}

/* Returns whether @path has come to a return, or to a jump that does for one. */
static bool follow(struct search *search, struct path *path)
{
	while (search->visited.count < MAX_STEPS && !tt_map_find(&search->visited, path->address)) {
		struct value *stack =
			tt_map_obtain(&search->visited, path->address, sizeof(*stack));
		struct tt_instruction instruction;
		struct tt_moves moves;

		if (!stack || !tt_decode_moves(code_at(search->code, path->address), path->address,
					       &instruction, &moves))
			return false;
		*stack = *stack_of(path);
		path->address += instruction.length;
		switch (instruction.flow) {
		case TT_FLOW_NEXT:
			if (!apply(search, path, &moves))
				return false;
			break;
		case TT_FLOW_BRANCH:
			if (!branch(search, path, instruction.target))
				return false;
			break;
		case TT_FLOW_JUMP:
			/* Any other jump through a register may be that of a switch. */
			if (instruction.reference != TT_REFERENCE_CODE)
				return instruction.reference == TT_REFERENCE_SLOT || path->popped;
			path->address = instruction.target;
			break;
		case TT_FLOW_CALL:
			/* It may never return, so all ways without one go first. */
			pass_call(search, path);
			(void)tt_vector_push(&search->past_calls, *path);
			return false;
		default:
			return instruction.flow == TT_FLOW_RETURN;
		}
	}
	return false;
}

static struct tt_unwind_rule find_rule(struct search *search, struct path path)
{
	for (;;) {
		struct tt_unwind_rule rule = { 0 };
		paths *next;

		if (follow(search, &path))
			rule = conclude(search, &path);
		next = search->open.count ? &search->open : &search->past_calls;
		if (rule.origin || !next->count)
			return rule;
		path = next->items[--next->count];
	}
}

static uint32_t register_of(struct tt_location place)
{
	return place.kind && place.base != TT_CALLERS_STACK ? TT_BIT(place.base) : 0;
}

/* Once a function has a copy of it, the stack pointer may differ each time at one instruction. */
static bool copies_stack_pointer(const struct tt_moves *moves)
{
	const struct tt_move *move = moves->items;

	return moves->count &&
	       (move->kind == TT_MOVE_SUM ? move->base : move->word) == tt_stack_word();
}

/* A rule holds until a register changes that it counts from. */
static uint64_t end_of_run(struct tt_machine_code code, uint64_t start,
			   const struct tt_unwind_rule *rule)
{
	uint32_t used = tt_architecture.stack_register | register_of(rule->stack) |
			register_of(rule->instruction);
	struct tt_instruction instruction;
	uint64_t address = start;
	struct tt_moves moves;

	for (size_t i = 0; i < TT_KEPT_REGISTERS; i++)
		used |= register_of(rule->kept[i]);
	while (address - start < MAX_RUN &&
	       tt_decode_moves(code_at(code, address), address, &instruction, &moves) &&
	       (instruction.flow == TT_FLOW_NEXT || instruction.flow == TT_FLOW_BRANCH) &&
	       !(moves.written & used) && !copies_stack_pointer(&moves))
		address += instruction.length;
	return address + 1;
}

struct tt_unwind_rule tt_rule_from_code(struct tt_machine_code code, uint64_t address,
					bool after_call, uint64_t *end)
{
	struct search search = { .code = code };
	struct path path = { .address = address };
	struct tt_unwind_rule rule;

	for (int32_t word = 0; word < TT_REGISTER_WORDS; word++)
		path.registers[word].term = word;
	if (after_call)
		pass_call(&search, &path);
	rule = find_rule(&search, path);
	*end = after_call ? address + 1 : end_of_run(code, address, &rule);
	tt_vector_clear(&search.open);
	tt_vector_clear(&search.past_calls);
	tt_vector_clear(&search.loads);
	tt_vector_clear(&search.stores);
	tt_map_clear(&search.visited);
	return rule;
}
