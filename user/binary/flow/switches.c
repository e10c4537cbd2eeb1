/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Nothing says how long a table is, and its address may have been loaded far from the jump. So each
 * address that the function takes is tried as a table, and read for as long as the entries could be
 * cases.
 */
#include "binary/flow/switches.h"

#define MAX_LOOK_BACK 16
#define MAX_CASES 65536

struct table {
	uint64_t address;
	bool relative; /* 32-bit offsets from the table's own address, not pointers */
};

static bool read_entry(const struct tt_graph *graph, struct table table, size_t index,
		       uint64_t *target)
{
	struct tt_bytes bytes = tt_binary_bytes(graph->binary, table.address, 0);
	int32_t offset;
	size_t size = table.relative ? sizeof(offset) : sizeof(*target);

	if (index >= TT_MIN(bytes.size / size, MAX_CASES))
		return false;
	if (table.relative) {
		memcpy(&offset, bytes.data + index * size, size);
		*target = table.address + offset;
	} else {
		memcpy(target, bytes.data + index * size, size);
	}
	return tt_binary_bytes(graph->binary, *target, PF_X).size;
}

static bool is_label(const struct tt_code_part *part, uint64_t address)
{
	return address != part->record.range.start && tt_range_holds(part->record.range, address);
}

static bool holds_labels(const struct tt_graph *graph, const struct tt_code_part *part,
			 uint64_t address)
{
	uint64_t target;

	for (size_t i = 0; read_entry(graph, (struct table){ address, false }, i, &target); i++)
		if (is_label(part, target))
			return true;
	return false;
}

static int link_case(struct tt_graph *graph, uint32_t jump, uint32_t to)
{
	const struct tt_node *target = tt_graph_node(graph, to);

	/* The entry of a case that cannot happen points anywhere. */
	if (!tt_rules_agree(tt_graph_node(graph, jump)->rule, target->rule))
		return 0;
	tt_each_edge_in(edge, graph, target)
		if (edge->from == jump)
			return 0;
	return tt_graph_link(graph, jump, target->instruction.address, TT_EDGE_TABLE);
}

/* A cold part that only a table leads to. Fails with -ERANGE on what can be no entry. */
static int link_distant_case(struct tt_graph *graph, uint32_t jump, uint64_t target)
{
	struct tt_rule_cursor cursor;
	struct tt_code_part part;
	int result;

	if (tt_graph_part_at(graph, target - 1))
		return 0;
	result = tt_graph_find_bounds(graph, target, &part);
	if (result)
		return result == -ENOENT ? -ERANGE : result;
	tt_rule_cursor_start(&cursor, &part.record);
	if (!tt_rules_agree(tt_graph_node(graph, jump)->rule, tt_rule_at(&cursor, target)))
		return is_label(&part, target) ? -ERANGE : 0;
	/* If this is a cold part without a frame, something else leads to its start. */
	if (is_label(&part, target) && !part.fragment)
		return 0;
	return tt_graph_link(graph, jump, target, TT_EDGE_TABLE);
}

/* The first address after @address that the code takes, where something else must start. */
static uint64_t next_object(const struct tt_graph *graph, uint64_t address)
{
	uint64_t next = UINT64_MAX;

	tt_vector_each(node, &graph->nodes)
		if (node->instruction.reference == TT_REFERENCE_ADDRESS &&
		    node->instruction.target > address)
			next = TT_MIN(next, node->instruction.target);
	return next;
}

static int link_table(struct tt_graph *graph, uint32_t jump, struct table table)
{
	uint64_t target, count;
	int result = 0;

	if (!read_entry(graph, table, 0, &target))
		return 0;
	count = (next_object(graph, table.address) - table.address) /
		(table.relative ? sizeof(int32_t) : sizeof(target));
	for (size_t i = 0; i < count && !result && read_entry(graph, table, i, &target); i++) {
		uint32_t node = tt_graph_node_at(graph, target);

		if (node != TT_NONE)
			result = link_case(graph, jump, node);
		else if (tt_graph_part_at(graph, target))
			break;
		else
			result = link_distant_case(graph, jump, target);
	}
	return result == -ERANGE ? 0 : result;
}

static int link_relative_tables(struct tt_graph *graph, uint32_t jump)
{
	uint8_t home = tt_graph_node(graph, jump)->part;
	int result = 0;

	for (uint32_t i = 0, count = graph->nodes.count; i < count && !result; i++) {
		const struct tt_node *node = tt_graph_node(graph, i);

		if (node->instruction.reference != TT_REFERENCE_ADDRESS ||
		    (node->part != home && !tt_part_of(graph, i)->fragment &&
		     !tt_part_of(graph, jump)->fragment))
			continue;
		if (is_label(tt_part_of(graph, jump), node->instruction.target))
			return tt_graph_note_problem(graph, jump, "jumps to a computed address");
		result = link_table(graph, jump, (struct table){ node->instruction.target, true });
	}
	return result;
}

/* Whether the last instruction to compute the target adds an offset to a base. */
static bool jumps_to_sum(const struct tt_graph *graph, uint32_t jump)
{
	uint32_t wanted = tt_graph_effects(graph, jump).jump_register;
	uint32_t first = tt_part_of(graph, jump)->first;

	for (uint32_t i = jump; wanted && i-- > first && jump - i < MAX_LOOK_BACK;) {
		enum tt_flow flow = tt_graph_node(graph, i)->instruction.flow;
		struct tt_effects effects = tt_graph_effects(graph, i);

		if (flow != TT_FLOW_NEXT && flow != TT_FLOW_BRANCH)
			break;
		if (effects.written_registers & wanted)
			return effects.adds_registers;
	}
	return false;
}

/* An array of labels at a fixed address that the code before the jump refers to, or 0. */
static uint64_t find_fixed_table(const struct tt_graph *graph, uint32_t jump)
{
	const struct tt_code_part *part = tt_part_of(graph, jump);

	for (uint32_t i = jump + 1; i-- > part->first && jump - i < MAX_LOOK_BACK;) {
		uint64_t array;

		if (i != jump && tt_graph_node(graph, i)->instruction.flow != TT_FLOW_NEXT)
			break;
		array = tt_graph_effects(graph, i).fixed_array;
		if (array && holds_labels(graph, part, array))
			return array;
	}
	return 0;
}

int tt_link_indirect_jump(struct tt_graph *graph, uint32_t jump)
{
	uint64_t fixed_table = find_fixed_table(graph, jump);
	int result;

	if (fixed_table) {
		result = link_table(graph, jump, (struct table){ fixed_table, false });
	} else if (jumps_to_sum(graph, jump)) {
		result = link_relative_tables(graph, jump);
	} else {
		tt_graph_node(graph, jump)->leaves = true;
		return 0;
	}
	tt_part_of(graph, jump)->has_switch = true;
	if (!result && tt_graph_node(graph, jump)->first_out == TT_NONE)
		return tt_graph_note_problem(graph, jump, "jumps by a table that cannot be found");
	return result;
}

/* Code that has just taken its frame down is on its way out. */
static bool follows_epilogue(const struct tt_graph *graph, uint32_t jump)
{
	for (uint32_t i = jump; i-- > tt_part_of(graph, jump)->first;) {
		const struct tt_node *node = tt_graph_node(graph, i);

		if (node->instruction.flow != TT_FLOW_NEXT)
			break;
		if (node->instruction.stack != TT_POINTER_KEPT)
			return true;
	}
	return false;
}

static bool may_have_computed_goto(const struct tt_graph *graph, const struct tt_code_part *part)
{
	for (uint32_t i = part->first; i < part->end; i++) {
		const struct tt_instruction *instruction = &tt_graph_node(graph, i)->instruction;

		if (instruction->reference == TT_REFERENCE_ADDRESS &&
		    (is_label(part, instruction->target) ||
		     holds_labels(graph, part, instruction->target)))
			return true;
	}
	return part->has_orphans;
}

void tt_check_indirect_jump(struct tt_graph *graph, uint32_t jump)
{
	const struct tt_node *node = tt_graph_node(graph, jump);
	bool frameless = node->depth == TT_UNKNOWN_DEPTH ? tt_rule_is_of_entry(node->rule)
							 : node->depth == 0;

	if (!frameless || (!follows_epilogue(graph, jump) &&
			   may_have_computed_goto(graph, tt_part_of(graph, jump))))
		tt_graph_note_problem(graph, jump,
				      "is an indirect jump that may stay in the function");
}
