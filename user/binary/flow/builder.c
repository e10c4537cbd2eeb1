/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/flow/builder.h"

#include "binary/flow/switches.h"

#define MAX_DEPTH (1 << 30)

struct depths {
	int32_t stack, frame;
};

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

static int32_t moved(int32_t depth, int32_t offset)
{
	int64_t result = (int64_t)depth - offset;

	if (depth == TT_UNKNOWN_DEPTH || result < -MAX_DEPTH || result > MAX_DEPTH)
		return TT_UNKNOWN_DEPTH;
	return (int32_t)result;
}

static int32_t changed(const struct tt_node *node, enum tt_pointer_change change, int32_t old)
{
	switch (change) {
	case TT_POINTER_KEPT:
		return old;
	case TT_POINTER_FROM_STACK:
		return moved(node->depth, node->instruction.offset);
	case TT_POINTER_FROM_FRAME:
		return moved(node->frame_depth, node->instruction.offset);
	default:
		return TT_UNKNOWN_DEPTH;
	}
}

static struct depths depths_after(const struct tt_node *node, enum tt_edge_kind kind)
{
	struct depths depths = {
		changed(node, node->instruction.stack, node->depth),
		changed(node, node->instruction.frame, node->frame_depth),
	};

	if (kind == TT_EDGE_LANDING)
		depths.stack = node->rule.pushed_arguments == UINT16_MAX
				       ? TT_UNKNOWN_DEPTH
				       : moved(depths.stack, node->rule.pushed_arguments);
	return depths;
}

/* Paths that disagree make a depth unknown, for good. Returns whether the node changed. */
static bool arrive(struct tt_node *node, struct depths depths)
{
	if (node->reached) {
		if (depths.stack != node->depth)
			depths.stack = TT_UNKNOWN_DEPTH;
		if (depths.frame != node->frame_depth)
			depths.frame = TT_UNKNOWN_DEPTH;
		if (depths.stack == node->depth && depths.frame == node->frame_depth)
			return false;
	}
	node->reached = true;
	node->depth = depths.stack;
	node->frame_depth = depths.frame;
	return true;
}

static void sort_out_unreached(struct tt_graph *graph)
{
	tt_vector_each(node, &graph->nodes) {
		if (node->reached)
			continue;
		node->dead = node->instruction.padding;
		tt_each_edge_in(edge, graph, node)
			node->dead &= tt_graph_node(graph, edge->from)->dead;
		if (!node->dead && node->instruction.flow != TT_FLOW_TRAP)
			graph->parts.items[node->part].has_orphans = true;
	}
}

/* Follows both pointers along every edge, which also shows what is reached, dead or orphaned. */
static int trace_depths(struct tt_graph *graph)
{
	/* A node changes when it is reached, and once more for each pointer. */
	tt_autofree uint32_t *pending =
		reallocarray(NULL, graph->nodes.count, 3 * sizeof(*pending));
	size_t count = 0;

	if (!pending)
		return -ENOMEM;
	arrive(tt_graph_node(graph, graph->entry), (struct depths){ 0, TT_UNKNOWN_DEPTH });
	pending[count++] = graph->entry;
	while (count) {
		const struct tt_node *node = tt_graph_node(graph, pending[--count]);

		tt_each_edge_out(edge, graph, node)
			if (arrive(tt_graph_node(graph, edge->to), depths_after(node, edge->kind)))
				pending[count++] = edge->to;
	}
	sort_out_unreached(graph);
	return 0;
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
	int result = tt_graph_start(graph, address) ?: link_all(graph) ?: trace_depths(graph);

	if (!result)
		check_ends(graph);
	return result;
}
