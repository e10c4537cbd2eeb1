/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/flow/sites.h"

#include <inttypes.h>

#include "binary/flow/builder.h"
#include "binary/flow/exits.h"
#include "binary/flow/jump_slice.h"
#include "binary/flow/stores.h"

#define MAX_ENTRY_SLIDE 32
#define MAX_FORWARDS 8

static struct tt_site site_at(const struct tt_graph *graph, uint32_t node, uint32_t depth)
{
	const struct tt_code_part *part = tt_part_of(graph, node);
	uint64_t into_part =
		tt_graph_node(graph, node)->instruction.address - part->record.range.start;

	return (struct tt_site){
		.offset = part->code - graph->binary->file.data + into_part,
		.depth = depth,
		.emulated = tt_graph_effects(graph, node).emulated,
	};
}

static bool is_jumped_to(const struct tt_graph *graph, uint32_t node)
{
	tt_each_edge_in(edge, graph, tt_graph_node(graph, node))
		if (edge->from + 1 != node ||
		    tt_graph_node(graph, edge->from)->instruction.flow != TT_FLOW_NEXT)
			return true;
	return false;
}

/* Aligning the stack loses its depth, but a function that does so keeps the old pointer at hand. */
struct slide {
	int32_t least_depth;
	uint32_t anchor;
	int32_t anchor_depth;
	uint32_t copies[TT_ARGUMENT_REGISTERS]; /* the registers that hold each needed argument */
};

static bool stores_outside_frame(const struct tt_node *node, const struct tt_effects *effects,
				 int32_t stack_depth)
{
	int32_t depth = effects->store == TT_STORE_STACK ? stack_depth : node->frame_depth;

	if (effects->store == TT_STORE_NONE)
		return false;
	return effects->store == TT_STORE_ELSEWHERE || depth == TT_UNKNOWN_DEPTH ||
	       effects->store_end > depth;
}

static bool follow_stack(struct slide *slide, const struct tt_node *node,
			 const struct tt_effects *effects)
{
	const struct tt_instruction *instruction = &node->instruction;

	slide->anchor &= ~effects->written_registers;
	if (node->depth >= 0 && instruction->stack == TT_POINTER_KEPT &&
	    effects->copied_register == tt_architecture.stack_register &&
	    !__builtin_sub_overflow(node->depth, effects->copy_offset, &slide->anchor_depth))
		slide->anchor = effects->written_registers;
	if (node[1].depth >= 0) {
		slide->least_depth = node[1].depth;
		return true;
	}
	return slide->anchor &&
	       (effects->aligns_stack || instruction->stack == TT_POINTER_KEPT ||
		(instruction->stack == TT_POINTER_FROM_STACK && instruction->offset < 0));
}

static bool follow_arguments(struct slide *slide, const struct tt_effects *effects,
			     const struct tt_site_needs *needs)
{
	if (!needs->result_only)
		return !(effects->written_arguments & needs->arguments);
	for (size_t i = 0; i < TT_ARGUMENT_REGISTERS; i++) {
		uint32_t *copies = &slide->copies[i];

		if (*copies & effects->copied_register && !effects->copy_offset)
			*copies |= effects->written_registers;
		else
			*copies &= ~effects->written_registers;
		if (needs->arguments & TT_BIT(i) && !*copies)
			return false;
	}
	return true;
}

static bool slide_past(struct slide *slide, const struct tt_graph *graph, uint32_t index,
		       const struct tt_effects *effects, const struct tt_site_needs *needs)
{
	const struct tt_node *node = tt_graph_node(graph, index);

	return !graph->own_code_has_problem && node->instruction.flow == TT_FLOW_NEXT &&
	       effects->brief && follow_arguments(slide, effects, needs) &&
	       !stores_outside_frame(node, effects, slide->least_depth) &&
	       index + 1 < tt_part_of(graph, index)->end && !is_jumped_to(graph, index + 1) &&
	       follow_stack(slide, node, effects);
}

static struct tt_site entry_at(const struct tt_graph *graph, uint32_t index,
			       const struct slide *slide)
{
	bool anchored = index != graph->entry && tt_graph_node(graph, index)->depth < 0;
	struct tt_site site =
		site_at(graph, index, anchored ? slide->anchor_depth : slide->least_depth);

	site.anchor = anchored ? ffs((int)slide->anchor) : 0;
	for (size_t i = 0; i < TT_ARGUMENT_REGISTERS; i++)
		if (!(slide->copies[i] & TT_BIT(tt_architecture.argument_words[i])))
			site.arguments[i] = ffs((int)slide->copies[i]);
	return site;
}

/*
 * The first emulated instruction that is as good as the first, or else the first probeable one.
 * An emulated call is a last resort: the kernel's emulation need not know of a shadow stack.
 */
static uint32_t choose_entry(const struct tt_graph *graph, const struct tt_site_needs *needs,
			     struct tt_site *site)
{
	struct slide slide = { 0 };
	uint32_t chosen = TT_NONE;

	for (size_t i = 0; i < TT_ARGUMENT_REGISTERS; i++)
		if (needs->arguments & TT_BIT(i))
			slide.copies[i] = TT_BIT(tt_architecture.argument_words[i]);
	for (uint32_t i = graph->entry; i < graph->entry + MAX_ENTRY_SLIDE; i++) {
		const struct tt_node *node = tt_graph_node(graph, i);
		struct tt_effects effects = tt_graph_effects(graph, i);
		bool last_resort =
			node->instruction.flow == TT_FLOW_CALL || (node->leaves && needs->exits);
		bool cheap = effects.emulated && !last_resort;

		if (needs->callers && i != graph->entry && node->depth < 0)
			break;
		if (cheap || (effects.probeable && chosen == TT_NONE)) {
			chosen = i;
			*site = entry_at(graph, i, &slide);
		}
		if (cheap || !slide_past(&slide, graph, i, &effects, needs))
			break;
	}
	return chosen;
}

static int add_exit(struct tt_graph *graph, uint32_t index, enum tt_results results,
		    struct tt_function_sites *sites)
{
	const struct tt_node *node = tt_graph_node(graph, index);
	struct tt_callee callee = { 0 };
	struct tt_exit exit = {
		.site = site_at(graph, index, tt_exit_depth(node)),
		.shared = tt_part_of(graph, index)->shared,
		.leaves = node->leaves,
	};

	exit.site.condition = tt_exit_condition(graph, index);
	if (results && !node->leaves && node->result != tt_architecture.result_register) {
		exit.site.result = ffs((int)node->result);
		exit.site.narrow = exit.site.result && node->result & TT_LOW_HALF;
	}
	if (!tt_graph_effects(graph, index).probeable)
		return tt_graph_note_problem(graph, index,
					     "is an exit that the kernel cannot probe");
	if (node->leaves && tt_find_callee(graph->binary, &node->instruction, &callee))
		return -ENOMEM;
	if (results == TT_RESULTS_VALUE && tt_callee_is_memset(graph->binary, &callee)) {
		exit.site.result = tt_architecture.argument_words[0] + 1;
		exit.leaves = false;
	}
	exit.import = exit.leaves ? callee.name : NULL;
	if (exit.leaves)
		exit.jump = tt_describe_jump(graph, index, callee.slot);
	return tt_vector_push(&sites->exits, exit);
}

/* Returns 1 if both ways of a cheap branch have been added in place of the exit at @index. */
static int add_exits_before_store(const struct tt_graph *graph, uint32_t index, uint8_t argument,
				  struct tt_function_sites *sites)
{
	struct tt_last_steps ways[2];
	uint32_t branch = tt_graph_node(graph, index)->instruction.flow == TT_FLOW_RETURN
				  ? tt_find_branch_before_store(graph, index, argument, ways)
				  : TT_NONE;

	if (branch == TT_NONE)
		return 0;
	for (size_t i = 0; i < TT_ARRAY_SIZE(ways); i++) {
		struct tt_site site = site_at(graph, branch, tt_graph_node(graph, branch)->depth);

		site.condition = ways[i].condition;
		site.stored = ways[i].stored;
		site.returns_zero = ways[i].returns_zero;
		if (tt_vector_push(&sites->exits, (struct tt_exit){ .site = site }))
			return -ENOMEM;
	}
	return 1;
}

static int find_exits(struct tt_graph *graph, uint32_t entry, enum tt_results results,
		      uint8_t out_argument, struct tt_function_sites *sites)
{
	if (sites->no_exits.message[0])
		return 0;
	tt_choose_exits(graph, entry, results);
	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		int added;

		if (!tt_is_exit(graph, i))
			continue;
		added = out_argument ? add_exits_before_store(graph, i, out_argument - 1, sites)
				     : 0;
		if (added < 0 || (!added && add_exit(graph, i, results, sites)))
			return -ENOMEM;
	}
	sites->never_returns = !sites->no_exits.message[0] && !sites->exits.count;
	if (sites->no_exits.message[0])
		tt_vector_clear(&sites->exits);
	else if (sites->never_returns)
		tt_error_set(&sites->no_exits, "the function never returns");
	return 0;
}

static enum tt_results results_of(const struct tt_site_needs *needs)
{
	if (!needs->results)
		return TT_RESULTS_NONE;
	return needs->result_only ? TT_RESULTS_VALUE : TT_RESULTS_MEMORY;
}

int tt_find_sites(struct tt_binary *binary, uint64_t address, const struct tt_site_needs *needs,
		  struct tt_function_sites *sites, struct tt_error *error)
{
	tt_cleanup(tt_graph_clear) struct tt_graph graph = { .binary = binary,
							     .problem = &sites->no_exits };
	uint32_t entry;
	int result;

	*sites = (struct tt_function_sites){ 0 };
	result = tt_graph_build(&graph, address);
	if (result == -ENOTSUP)
		return tt_fail(error, result, "no instruction is known to start at %#" PRIx64,
			       address);
	if (result)
		return tt_out_of_memory(error);
	/* From a tail-called function too: it cannot be told from a cold part without a frame. */
	if (is_jumped_to(&graph, graph.entry))
		return tt_fail(error, -ENOTSUP,
			       "the function jumps back to its start, so one call would count as "
			       "several");
	entry = choose_entry(&graph, needs, &sites->entry);
	if (entry == TT_NONE)
		return tt_fail(error, -ENOTSUP,
			       "the kernel cannot probe the first instruction, at %#" PRIx64
			       ", and no other can stand for it",
			       address);
	if (!needs->exits) {
		sites->no_exits.message[0] = '\0';
	} else if (find_exits(&graph, entry, results_of(needs), needs->out_argument, sites)) {
		tt_function_sites_clear(sites);
		return tt_out_of_memory(error);
	}
	return 0;
}

int tt_find_tail_callee(struct tt_binary *binary, uint64_t address, uint64_t *callee)
{
	struct tt_error problem = { 0 };
	tt_cleanup(tt_graph_clear) struct tt_graph graph = { .binary = binary,
							     .problem = &problem };
	int result = tt_graph_build(&graph, address);
	uint32_t found = TT_NONE;

	if (result || graph.own_code_has_problem)
		return result == -ENOMEM ? result : -ENOENT;
	tt_vector_each(edge, &graph.edges) {
		const struct tt_code_part *part = tt_part_of(&graph, edge->to);
		const struct tt_node *target = tt_graph_node(&graph, edge->to);

		if (tt_part_of(&graph, edge->from)->shared || !part->shared)
			continue;
		/* A part whose first instruction leaves is the linker's stub for an import. */
		if (edge->to != part->first || target->depth != 0 || target->leaves ||
		    (found != TT_NONE && found != edge->to))
			return -ENOENT;
		found = edge->to;
	}
	if (found == TT_NONE)
		return -ENOENT;
	*callee = tt_graph_node(&graph, found)->instruction.address;
	return 0;
}

static bool does_nothing(struct tt_bytes code, const struct tt_instruction *instruction)
{
	struct tt_effects effects = tt_decode_effects(code);

	return instruction->flow == TT_FLOW_NEXT && effects.probeable &&
	       !effects.written_registers && !effects.store;
}

int tt_skip_forwarders(struct tt_binary *binary, uint64_t *address)
{
	uint64_t next = *address;

	for (int i = 0; i < MAX_FORWARDS; i++) {
		struct tt_bytes code = tt_binary_bytes(binary, next, PF_X);
		struct tt_instruction instruction;
		struct tt_unwind_record record;
		struct tt_callee callee;
		int result;

		if (!tt_decode(code, next, &instruction))
			break;
		/* As the mark of an indirect branch's target does. */
		if (next == *address && does_nothing(code, &instruction)) {
			next += instruction.length;
			continue;
		}
		if (instruction.flow != TT_FLOW_JUMP)
			break;
		result = tt_find_callee(binary, &instruction, &callee)
				 ?: tt_unwind_find(binary, callee.address, &record);
		if (result || record.range.start != callee.address)
			return result == -ENOMEM ? result : 0;
		*address = next = callee.address;
	}
	return 0;
}

void tt_function_sites_clear(struct tt_function_sites *sites)
{
	tt_vector_clear(&sites->exits);
	sites->no_exits.message[0] = '\0';
}
