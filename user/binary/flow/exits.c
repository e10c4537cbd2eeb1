/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The tail is a set of instructions that holds every return, and that control never leaves except
 * by returning or by aborting the process. Each of them is either an exit, entered only from
 * outside the tail, or entered only from inside. So every path to a return crosses exactly one
 * exit. The tail starts as the returns alone, and grows backwards while that makes exits cheaper.
 *
 * Where a branch leads into the tail one way and to more work the other, the tail can grow no
 * further. Such a branch may become a gate: an exit whose probe tests the condition first.
 */
#include "binary/flow/exits.h"

/* In one step. It bounds how long before the return an exit is seen. */
#define MAX_GROWTH 96

enum mark {
	OUTSIDE,
	BARRED,
	GATE,
	IN_TAIL,
	VISITING,
	VISITED
};

struct growth {
	struct tt_graph *graph;
	enum tt_results results;
	struct growth *gates; /* that this step has opened; NULL if it may open none */
	uint32_t nodes[MAX_GROWTH];
	size_t count;
};

struct ways_in {
	bool from_tail, from_outside;
};

static bool in_tail(const struct tt_graph *graph, uint32_t node)
{
	return tt_graph_node(graph, node)->mark >= IN_TAIL;
}

static bool is_past_exit(const struct tt_graph *graph, const struct tt_edge *edge)
{
	const struct tt_node *from = tt_graph_node(graph, edge->from);

	if (edge->kind != TT_EDGE_PLAIN)
		return false;
	if (from->mark == GATE)
		return from->gate_is_taken == (edge->to != edge->from + 1);
	return in_tail(graph, edge->from);
}

static struct ways_in ways_in(const struct tt_graph *graph, uint32_t node)
{
	struct ways_in ways = { 0 };

	tt_each_edge_in(edge, graph, tt_graph_node(graph, node)) {
		if (is_past_exit(graph, edge))
			ways.from_tail = true;
		else if (!tt_graph_node(graph, edge->from)->dead)
			ways.from_outside = true;
	}
	return ways;
}

bool tt_is_exit(const struct tt_graph *graph, uint32_t node)
{
	return tt_graph_node(graph, node)->leaves || tt_graph_node(graph, node)->mark == GATE ||
	       (in_tail(graph, node) && !ways_in(graph, node).from_tail);
}

uint8_t tt_exit_condition(const struct tt_graph *graph, uint32_t index)
{
	const struct tt_node *node = tt_graph_node(graph, index);

	if (node->mark != GATE)
		return 0;
	return node->gate_is_taken ? tt_graph_effects(graph, index).if_taken
				   : tt_graph_effects(graph, index).if_passed;
}

uint32_t tt_exit_depth(const struct tt_node *node)
{
	return node->leaves || node->instruction.flow == TT_FLOW_RETURN ? 0 : node->depth;
}

static bool can_be_exit(const struct tt_graph *graph, uint32_t index)
{
	const struct tt_node *node = tt_graph_node(graph, index);

	return (node->depth >= 0 || node->instruction.flow == TT_FLOW_RETURN) &&
	       node->instruction.flow != TT_FLOW_CALL && tt_graph_effects(graph, index).probeable;
}

static bool is_cheap(const struct tt_graph *graph, uint32_t node)
{
	return tt_graph_effects(graph, node).emulated && can_be_exit(graph, node);
}

static bool aborts(const struct tt_node *node)
{
	return node->instruction.flow == TT_FLOW_TRAP || node->callee_kind == TT_CALLEE_ABORTS;
}

static bool may_follow_exit(const struct growth *growth, uint32_t index)
{
	const struct tt_node *node = tt_graph_node(growth->graph, index);
	struct tt_effects effects;

	if (node->mark != OUTSIDE)
		return node->mark == IN_TAIL;
	if (node->leaves || node->first_out == TT_NONE)
		return false;
	if (node->instruction.flow == TT_FLOW_CALL)
		return !growth->results && node->callee_kind == TT_CALLEE_RELEASES;
	if (node->instruction.flow != TT_FLOW_NEXT &&
	    node->instruction.reference != TT_REFERENCE_CODE)
		return false;
	effects = tt_graph_effects(growth->graph, index);
	return effects.brief && !(growth->results == TT_RESULTS_MEMORY && effects.store);
}

static bool remember(struct growth *growth, uint32_t node)
{
	for (size_t i = 0; i < growth->count; i++)
		if (growth->nodes[i] == node)
			return true;
	if (growth->count == MAX_GROWTH)
		return false;
	growth->nodes[growth->count++] = node;
	return true;
}

/* Works out which register holds the result at @index, from where it is afterwards. */
static bool follow_result(const struct tt_graph *graph, uint32_t index)
{
	struct tt_effects effects = tt_graph_effects(graph, index);
	struct tt_node *node = tt_graph_node(graph, index);
	uint32_t later = 0;

	tt_each_edge_out(edge, graph, node) {
		uint32_t result = tt_graph_node(graph, edge->to)->result;

		if (edge->kind != TT_EDGE_PLAIN || !in_tail(graph, edge->to) || !result)
			continue;
		if (later && later != result)
			return false;
		later = result;
	}
	node->result = later;
	if (!(later & effects.written_registers))
		return true;
	if (effects.narrowed_register)
		node->result = effects.narrowed_register | TT_LOW_HALF;
	else
		node->result = effects.copied_register | (later & TT_LOW_HALF);
	return effects.narrowed_register || (effects.copied_register && !effects.copy_offset);
}

/* Takes an instruction into the tail, with all that can follow it. */
static bool absorb(struct growth *growth, struct growth *touched, uint32_t index)
{
	struct tt_node *node = tt_graph_node(growth->graph, index);

	if (!remember(touched, index))
		return false;
	if (node->mark == IN_TAIL)
		return true;
	if (!may_follow_exit(growth, index) || !remember(growth, index))
		return false;
	node->mark = IN_TAIL;
	tt_each_edge_out(edge, growth->graph, node)
		if (edge->kind == TT_EDGE_PLAIN &&
		    !aborts(tt_graph_node(growth->graph, edge->to)) &&
		    !absorb(growth, touched, edge->to))
			return false;
	return !growth->results || follow_result(growth->graph, index);
}

static bool can_absorb_predecessors(const struct growth *growth, uint32_t node)
{
	bool any = false;

	tt_each_edge_in(edge, growth->graph, tt_graph_node(growth->graph, node)) {
		if (tt_graph_node(growth->graph, edge->from)->dead ||
		    is_past_exit(growth->graph, edge))
			continue;
		if (edge->kind != TT_EDGE_PLAIN || !may_follow_exit(growth, edge->from))
			return false;
		any = true;
	}
	return any;
}

/*
 * A branch in a loop would be hit on every round, and one with a single way has no condition. In an
 * allocator, a loop through a call is a rare retry, or only seems one: a failed check never
 * returns.
 */
static bool open_gate(struct growth *growth, struct growth *touched, const struct tt_edge *edge)
{
	struct tt_graph *graph = growth->graph;
	struct tt_node *node = tt_graph_node(graph, edge->from);

	if (!growth->gates || node->mark != OUTSIDE || !is_cheap(graph, edge->from) ||
	    !tt_graph_effects(graph, edge->from).if_taken ||
	    node->instruction.target == node->instruction.address + node->instruction.length ||
	    tt_graph_may_repeat(graph, edge->from, growth->results != TT_RESULTS_VALUE) ||
	    !remember(touched, edge->from) || !remember(growth->gates, edge->from))
		return false;
	node->mark = GATE;
	node->result = tt_graph_node(graph, edge->to)->result;
	node->gate_is_taken = edge->to != edge->from + 1;
	return true;
}

/* Takes back a gate of this step whose other way has come to lead into the tail too, at @node. */
static uint32_t close_gate_before(struct growth *growth, uint32_t node)
{
	struct growth *gates = growth->gates;

	tt_each_edge_in(edge, growth->graph, tt_graph_node(growth->graph, node))
		for (size_t i = 0; gates && i < gates->count; i++) {
			if (gates->nodes[i] != edge->from || is_past_exit(growth->graph, edge))
				continue;
			gates->nodes[i] = gates->nodes[--gates->count];
			tt_graph_node(growth->graph, edge->from)->mark = OUTSIDE;
			return edge->from;
		}
	return TT_NONE;
}

/* Returns 1 if the tail grew, 0 if @node can stay as it is, and -1 if there is no way. */
static int settle(struct growth *growth, struct growth *touched, uint32_t node)
{
	struct tt_graph *graph = growth->graph;
	struct ways_in ways = ways_in(graph, node);
	uint32_t branch;

	if (!in_tail(graph, node))
		return 0;
	if (ways.from_tail ? !ways.from_outside : is_cheap(graph, node))
		return 0;
	branch = close_gate_before(growth, node);
	if (branch != TT_NONE)
		return absorb(growth, touched, branch) ? 1 : -1;
	if (!can_absorb_predecessors(growth, node))
		return !ways.from_tail && can_be_exit(graph, node) ? 0 : -1;
	tt_each_edge_in(edge, graph, tt_graph_node(graph, node))
		if (!tt_graph_node(graph, edge->from)->dead && !is_past_exit(graph, edge) &&
		    !open_gate(growth, touched, edge) && !absorb(growth, touched, edge->from))
			return -1;
	return 1;
}

static bool settle_all(struct growth *growth, struct growth *touched)
{
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < touched->count; i++) {
			int result = settle(growth, touched, touched->nodes[i]);

			if (result < 0)
				return false;
			grew |= result;
		}
	}
	return true;
}

static bool reaches_loop(struct tt_graph *graph, uint32_t index)
{
	struct tt_node *node = tt_graph_node(graph, index);

	if (node->mark != OUTSIDE)
		return node->mark == VISITING;
	if (aborts(node))
		return false;
	node->mark = VISITING;
	tt_each_edge_out(edge, graph, node)
		if (edge->kind == TT_EDGE_PLAIN && reaches_loop(graph, edge->to))
			return true;
	node->mark = VISITED;
	return false;
}

static void mark_all(const struct growth *growth, enum mark mark)
{
	for (size_t i = 0; i < growth->count; i++)
		tt_graph_node(growth->graph, growth->nodes[i])->mark = mark;
}

/* Nothing leads from the old tail to the growth, so a new loop lies wholly in the growth. */
static bool has_loop(const struct growth *growth)
{
	bool found = false;

	mark_all(growth, OUTSIDE);
	for (size_t i = 0; i < growth->count && !found; i++)
		found = reaches_loop(growth->graph, growth->nodes[i]);
	mark_all(growth, IN_TAIL);
	return found;
}

struct exit_count {
	size_t cheap, costly;
};

static struct exit_count count_exits(const struct growth *touched)
{
	struct exit_count count = { 0 };

	for (size_t i = 0; i < touched->count; i++) {
		if (!tt_is_exit(touched->graph, touched->nodes[i]))
			continue;
		if (is_cheap(touched->graph, touched->nodes[i]))
			count.cheap++;
		else
			count.costly++;
	}
	return count;
}

static void undo(const struct growth *growth)
{
	mark_all(growth, OUTSIDE);
	if (growth->gates)
		mark_all(growth->gates, OUTSIDE);
}

static void try_to_replace(struct tt_graph *graph, uint32_t exit, enum tt_results results,
			   bool with_gates)
{
	struct growth growth = { .graph = graph, .results = results };
	struct growth touched = growth, gates = growth;
	struct exit_count before, after;

	growth.gates = with_gates ? &gates : NULL;
	remember(&touched, exit);
	if (!settle_all(&growth, &touched) || has_loop(&growth)) {
		undo(&growth);
		return;
	}
	after = count_exits(&touched);
	undo(&growth);
	before = count_exits(&touched);
	if (!after.costly || after.cheap > before.cheap || !can_be_exit(graph, exit)) {
		mark_all(&growth, IN_TAIL);
		mark_all(&gates, GATE);
	}
}

/* Orphans beside a switch suggest cases that were not found, and these could lead anywhere. */
static bool may_lack_edges(const struct tt_graph *graph)
{
	tt_vector_each(part, &graph->parts)
		if (part->has_switch && part->has_orphans)
			return true;
	return false;
}

void tt_choose_exits(struct tt_graph *graph, uint32_t entry, enum tt_results results)
{
	for (uint32_t i = graph->entry; i <= entry; i++)
		tt_graph_node(graph, i)->mark = BARRED;
	tt_vector_each(node, &graph->nodes)
		if (node->instruction.flow == TT_FLOW_RETURN) {
			node->mark = IN_TAIL;
			node->result = tt_architecture.result_register;
		}
	if (may_lack_edges(graph))
		return;
	for (uint32_t i = 0; i < graph->nodes.count; i++)
		if (tt_graph_node(graph, i)->instruction.flow == TT_FLOW_RETURN &&
		    tt_is_exit(graph, i))
			try_to_replace(graph, i, results, false);
	/* A gate is also hit when it goes the other way, so gates come last. */
	for (uint32_t i = 0; i < graph->nodes.count; i++)
		if (in_tail(graph, i) && tt_is_exit(graph, i) && !is_cheap(graph, i))
			try_to_replace(graph, i, results, true);
}
