/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/flow/builder.h"

#include "binary/flow/depth.h"
#include "binary/flow/switches.h"

static bool is_indirect_jump(const struct tt_node *node)
{
	return node->instruction.flow == TT_FLOW_JUMP &&
	       node->instruction.reference == TT_REFERENCE_NONE;
}

/* A table is read best when all parts are known, and may itself reveal one: so go round. */
static int link_all(struct tt_graph *graph)
{
	size_t linked = 0;
	int result = 0;

	while (linked < graph->parts.count && !result) {
		while (linked < graph->parts.count && !result)
			result = tt_graph_link_part(graph, graph->parts.items[linked++]);
		for (size_t i = 0, count = graph->nodes.count; i < count && !result; i++)
			if (is_indirect_jump(tt_graph_node(graph, i)))
				result = tt_link_indirect_jump(graph, i);
	}
	return result;
}

static void check_ends(struct tt_graph *graph)
{
	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		const struct tt_node *node = tt_graph_node(graph, i);
		enum tt_flow flow = node->instruction.flow;

		if ((flow == TT_FLOW_NEXT || flow == TT_FLOW_BRANCH) && !node->dead &&
		    i + 1 == tt_part_of(graph, i)->end)
			tt_graph_note_problem(graph, i, "runs past the end of its function");
		if (node->leaves && is_indirect_jump(node))
			tt_check_indirect_jump(graph, i);
		if ((node->leaves || flow == TT_FLOW_RETURN) && node->depth &&
		    node->depth != TT_UNKNOWN_DEPTH)
			tt_graph_note_problem(graph, i,
					      "leaves the function with its frame on the stack");
	}
}

int tt_graph_build(struct tt_graph *graph, uint64_t address)
{
	int result = tt_graph_start(graph, address) ?: link_all(graph) ?: tt_graph_trace(graph);

	if (!result)
		check_ends(graph);
	return result;
}
