/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/flow/stores.h"

#include "arch/architecture.h"
#include "arch/system_calls.h"

#define MAX_NODES 256
#define MAX_STEPS 16

struct search {
	const struct tt_graph *graph;
	uint32_t branch, exit;
	uint32_t argument;	   /* its register */
	uint32_t asked[MAX_NODES]; /* the registers that must hold it before each node */
	bool passed[MAX_NODES];	   /* on a way from the branch */
};

static bool survives_calls(uint32_t wanted)
{
	for (size_t i = 0; i < TT_KEPT_REGISTERS; i++)
		if (wanted == TT_BIT(tt_architecture.dwarf_words[tt_architecture.dwarf_kept[i]]))
			return true;
	return false;
}

/* Whether the register @wanted holds the argument, on every path to @index. */
static bool holds_argument(struct search *search, uint32_t index, uint32_t wanted)
{
	const struct tt_graph *graph = search->graph;
	bool reached = false;

	if (index == graph->entry)
		return wanted == search->argument;
	if (search->asked[index] & wanted)
		return true;
	search->asked[index] |= wanted;
	tt_each_edge_in(edge, graph, tt_graph_node(graph, index)) {
		const struct tt_node *from = tt_graph_node(graph, edge->from);
		struct tt_effects effects = tt_graph_effects(graph, edge->from);
		uint32_t before = wanted;

		if (from->dead)
			continue;
		if (effects.written_registers & wanted)
			before = effects.copy_offset ? 0 : effects.copied_register;
		if (!before || edge->kind != TT_EDGE_PLAIN ||
		    (from->instruction.flow == TT_FLOW_CALL && !survives_calls(wanted)) ||
		    !holds_argument(search, edge->from, before))
			return false;
		reached = true;
	}
	return reached;
}

static struct tt_bytes code_of(const struct tt_graph *graph, const struct tt_node *node)
{
	return tt_binary_bytes(graph->binary, node->instruction.address, PF_X);
}

/* The register that @node stores where the argument points, from 1; else 0. */
static uint8_t stored_by(struct search *search, const struct tt_node *node, uint32_t written)
{
	struct tt_instruction instruction;
	struct tt_moves moves;
	const struct tt_move *move = moves.items;

	memset(search->asked, 0, sizeof(search->asked));
	if (!tt_decode_moves(code_of(search->graph, node), 0, &instruction, &moves) ||
	    moves.count != 1 || move->kind != TT_MOVE_STORE || move->offset ||
	    written & (TT_BIT(move->word) | TT_BIT(move->base)) ||
	    !holds_argument(search, search->branch, TT_BIT(move->base)))
		return 0;
	return move->word + 1;
}

static bool follow_way(struct search *search, uint32_t index, struct tt_last_steps *steps)
{
	const struct tt_graph *graph = search->graph;
	uint32_t written = 0;

	for (int i = 0; i < MAX_STEPS && index != search->exit; i++) {
		const struct tt_node *node = tt_graph_node(graph, index);
		const struct tt_edge *next = tt_graph_edge(graph, node->first_out);
		struct tt_effects effects = tt_graph_effects(graph, index);
		uint64_t value;

		if (!next || next->next_out != TT_NONE || node->leaves || !effects.brief ||
		    node->instruction.flow == TT_FLOW_CALL)
			return false;
		if (effects.store &&
		    (steps->stored || !(steps->stored = stored_by(search, node, written))))
			return false;
		if (effects.written_registers & tt_architecture.result_register) {
			if (!tt_decode_constant(code_of(graph, node), &value) || value)
				return false;
			steps->returns_zero = true;
		}
		written |= effects.written_registers;
		search->passed[index] = true;
		index = next->to;
	}
	search->passed[index] = true;
	return index == search->exit;
}

static bool has_other_way_in(const struct search *search)
{
	tt_vector_each(edge, &search->graph->edges)
		if (search->passed[edge->to] && !search->passed[edge->from] &&
		    edge->from != search->branch && !tt_graph_node(search->graph, edge->from)->dead)
			return true;
	return search->passed[search->graph->entry];
}

static bool fits(struct search *search, struct tt_last_steps ways[2])
{
	const struct tt_node *node = tt_graph_node(search->graph, search->branch);
	struct tt_effects effects = tt_graph_effects(search->graph, search->branch);
	unsigned int found = 0;

	if (!effects.emulated || !effects.probeable || !effects.if_taken || node->depth < 0 ||
	    node->leaves || node->mark)
		return false;
	tt_each_edge_out(edge, search->graph, node) {
		bool taken = edge->to != search->branch + 1;

		ways[taken] = (struct tt_last_steps){ .condition = taken ? effects.if_taken
									 : effects.if_passed };
		if (edge->kind != TT_EDGE_PLAIN || !follow_way(search, edge->to, &ways[taken]))
			return false;
		found |= TT_BIT(taken);
	}
	return found == (TT_BIT(false) | TT_BIT(true)) && !has_other_way_in(search);
}

uint32_t tt_find_branch_before_store(const struct tt_graph *graph, uint32_t exit, uint8_t argument,
				     struct tt_last_steps ways[2])
{
	if (graph->nodes.count > MAX_NODES)
		return TT_NONE;
	/* Other calls may reach a shared part, and the edges of a switch may be incomplete. */
	tt_vector_each(part, &graph->parts)
		if (part->shared || part->has_switch)
			return TT_NONE;
	for (uint32_t branch = 0; branch < graph->nodes.count; branch++) {
		struct search search = { .graph = graph,
					 .branch = branch,
					 .exit = exit,
					 .argument =
						 TT_BIT(tt_architecture.argument_words[argument]) };

		if (fits(&search, ways))
			return branch;
	}
	return TT_NONE;
}
