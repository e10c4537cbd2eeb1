/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Walks back from the jump along one path, through the loads that make its pointer. Another path
 * may make another pointer. That is harmless, since the probe checks each jump as it is taken.
 */
#include "binary/flow/jump_slice.h"

#include "binary/flow/builder.h"

#define MAX_STEPS 64

/* The pointer is what these loads, the last one first, make of a register. */
struct slice {
	uint32_t wanted;
	uint32_t loads;
	int32_t offsets[TT_MAX_JUMP_LOADS];
	uint64_t root;
};

/* False if the walk ends here, with or without a root. */
static bool step_over(struct slice *slice, const struct tt_graph *graph, uint32_t node)
{
	struct tt_source source = tt_graph_effects(graph, node).source;

	if (!source.base || source.index || slice->loads + source.loads > TT_MAX_JUMP_LOADS)
		return false;
	if (source.loads)
		slice->offsets[slice->loads++] = source.offset;
	else if (source.offset &&
		 (!slice->loads ||
		  __builtin_add_overflow(slice->offsets[slice->loads - 1], source.offset,
					 &slice->offsets[slice->loads - 1])))
		return false;
	slice->wanted = TT_BIT(source.base - 1);
	if (slice->wanted == tt_architecture.instruction_register)
		slice->root = tt_graph_node(graph, node)->instruction.address;
	return !slice->root;
}

static uint32_t predecessor(const struct tt_graph *graph, uint32_t node)
{
	uint32_t first = TT_NONE;

	/* The lowest, which a loop's own jump back is not. */
	tt_each_edge_in(edge, graph, tt_graph_node(graph, node))
		if (edge->kind == TT_EDGE_PLAIN && !tt_graph_node(graph, edge->from)->dead)
			first = TT_MIN(first, edge->from);
	return first;
}

/* Returns the call whose result is wanted, if the walk ends at one. */
static const struct tt_node *walk_back(struct slice *slice, const struct tt_graph *graph,
				       uint32_t node)
{
	for (int i = 0; i < MAX_STEPS && (node = predecessor(graph, node)) != TT_NONE; i++) {
		if (tt_graph_node(graph, node)->instruction.flow == TT_FLOW_CALL &&
		    slice->wanted == tt_architecture.result_register)
			return tt_graph_node(graph, node);
		if (tt_graph_effects(graph, node).written_registers & slice->wanted &&
		    !step_over(slice, graph, node))
			break;
	}
	return NULL;
}

/* A table is often a static variable of the function that hands it out. */
static void walk_into(struct slice *slice, struct tt_binary *binary, const struct tt_node *call)
{
	struct tt_error problem = { 0 };
	tt_cleanup(tt_graph_clear) struct tt_graph getter = { .binary = binary,
							      .problem = &problem };
	struct tt_callee callee;

	if (tt_find_callee(binary, &call->instruction, &callee) || !callee.address ||
	    tt_graph_build(&getter, callee.address))
		return;
	for (uint32_t i = 0; i < getter.nodes.count && !slice->root; i++) {
		struct slice tried = *slice;

		if (tt_graph_node(&getter, i)->instruction.flow != TT_FLOW_RETURN)
			continue;
		walk_back(&tried, &getter, i);
		if (tried.root)
			*slice = tried;
	}
}

static struct tt_range variables_of(const struct tt_binary *binary)
{
	const struct tt_section *data = tt_binary_section_named(binary, ".data");

	tt_vector_each(segment, &binary->segments) {
		struct tt_range range = { segment->p_vaddr, segment->p_vaddr + segment->p_memsz };

		if (data && segment->p_type == PT_LOAD &&
		    tt_range_holds(range, data->header.sh_addr))
			return (struct tt_range){ data->header.sh_addr, range.end };
	}
	return (struct tt_range){ 0 };
}

struct tt_jump tt_describe_jump(const struct tt_graph *graph, uint32_t node, uint64_t slot)
{
	uint64_t address = tt_graph_node(graph, node)->instruction.address;
	struct tt_jump jump = { .source = tt_graph_effects(graph, node).source };
	struct tt_range variables = variables_of(graph->binary);
	const struct tt_node *call = NULL;
	struct slice slice = { 0 };

	/* The jump itself may go to the linker's stub, which goes through the slot. */
	if (slot)
		return (struct tt_jump){
			.source = { .base = ffs((int)tt_architecture.instruction_register),
				    .loads = true,
				    .offset = (int32_t)(slot - address) },
			.root = (int64_t)(slot - address),
			.loads = 1,
		};
	if (step_over(&slice, graph, node))
		call = walk_back(&slice, graph, node);
	if (call)
		walk_into(&slice, graph->binary, call);
	if (slice.root) {
		jump.root = (int64_t)(slice.root - address);
		while (slice.loads)
			jump.offsets[jump.loads++] = slice.offsets[--slice.loads];
	} else if (slice.loads > 1 && variables.end - variables.start <= TT_MAX_DISPATCHER_DATA) {
		jump.root = (int64_t)(variables.start - address);
		jump.data_size = variables.end - variables.start;
		jump.offsets[0] = slice.offsets[0];
	}
	return jump;
}
