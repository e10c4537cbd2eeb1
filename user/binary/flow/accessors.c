/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/flow/accessors.h"

#include "arch/architecture.h"
#include "arch/instruction.h"
#include "binary/elf/file.h"
#include "binary/flow/builder.h"

#define MAX_BYTES 4096
#define MAX_NODES 1024
#define MAX_STEPS 16 /* from the load to where its value is handed out */

/* The registers that hold each of the first two arguments before a node, on every path. */
struct holders {
	uint32_t of[2];
	bool reached;
};

static uint32_t kept_by_calls(void)
{
	uint32_t kept = 0;

	for (size_t i = 0; i < TT_KEPT_REGISTERS; i++)
		kept |= TT_BIT(tt_architecture.dwarf_words[tt_architecture.dwarf_kept[i]]);
	return kept;
}

static uint32_t holders_after(const struct tt_graph *graph, uint32_t node, uint32_t before)
{
	struct tt_effects effects = tt_graph_effects(graph, node);

	if (tt_graph_node(graph, node)->instruction.flow == TT_FLOW_CALL)
		return before & kept_by_calls();
	if (effects.copied_register & before && !effects.copy_offset)
		return before | effects.written_registers;
	return before & ~effects.written_registers;
}

/* Returns whether that changed anything. */
static bool pass_on(const struct tt_graph *graph, struct holders *holders, uint32_t node)
{
	bool changed = false;

	for (size_t i = 0; i < TT_ARRAY_SIZE(holders->of); i++) {
		uint32_t after = holders_after(graph, node, holders[node].of[i]);

		tt_each_edge_out(edge, graph, tt_graph_node(graph, node)) {
			struct holders *next = &holders[edge->to];

			if (!next->reached)
				*next = (struct holders){ { UINT32_MAX, UINT32_MAX }, true };
			changed |= !!(next->of[i] & ~after);
			next->of[i] &= after;
		}
	}
	return changed;
}

static bool read_access(const struct tt_graph *graph, uint32_t node, enum tt_move_kind kind,
			uint32_t bases, struct tt_move *move)
{
	uint64_t address = tt_graph_node(graph, node)->instruction.address;

	return tt_decode_access(tt_binary_bytes(graph->binary, address, PF_X), move) &&
	       move->kind == kind && bases & TT_BIT(move->base);
}

static bool is_handed_out(const struct tt_graph *graph, const struct holders *holders,
			  uint32_t node, uint8_t word)
{
	for (int step = 0; step < MAX_STEPS; step++) {
		const struct tt_edge *next =
			tt_graph_edge(graph, tt_graph_node(graph, node)->first_out);
		struct tt_move store;
		enum tt_flow flow;

		if (!next || next->next_out != TT_NONE)
			return false;
		node = next->to;
		flow = tt_graph_node(graph, node)->instruction.flow;
		if (flow == TT_FLOW_RETURN)
			return TT_BIT(word) == tt_architecture.result_register;
		if (read_access(graph, node, TT_MOVE_STORE, holders[node].of[1], &store) &&
		    store.word == word && !store.offset)
			return true;
		if (flow == TT_FLOW_CALL ||
		    tt_graph_effects(graph, node).written_registers & TT_BIT(word))
			return false;
	}
	return false;
}

int tt_accessor_offset(struct tt_binary *binary, uint64_t address, int32_t *offset)
{
	struct tt_error problem = { 0 };
	tt_cleanup(tt_graph_clear) struct tt_graph graph = { .binary = binary,
							     .problem = &problem };
	struct holders holders[MAX_NODES] = { 0 };
	int result = tt_graph_build(&graph, address);
	bool changed = true, found = false;

	if (result || graph.own_code_has_problem || graph.nodes.count > MAX_NODES)
		return result == -ENOMEM ? result : -ENOENT;
	holders[graph.entry] = (struct holders){ { TT_BIT(tt_architecture.argument_words[0]),
						   TT_BIT(tt_architecture.argument_words[1]) },
						 true };
	while (changed) {
		changed = false;
		for (uint32_t node = 0; node < graph.nodes.count; node++)
			changed |= holders[node].reached && pass_on(&graph, holders, node);
	}
	for (uint32_t node = 0; node < graph.nodes.count; node++) {
		struct tt_move load;

		if (!read_access(&graph, node, TT_MOVE_LOAD, holders[node].of[0], &load) ||
		    !is_handed_out(&graph, holders, node, load.word))
			continue;
		if (found && *offset != load.offset)
			return -ENOENT;
		*offset = load.offset;
		found = true;
	}
	return found ? 0 : -ENOENT;
}

/*
 * The code is read in the order of its addresses, and not of its flow. So a register counts as the
 * object from the first copy on, though another path may have used it for something else since.
 */
bool tt_accessor_uses(struct tt_binary *binary, uint64_t address, int32_t offset)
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
