/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/flow/graph.h"

#include <inttypes.h>

#include "binary/flow/restartable.h"

#define MAX_PARTS 48
#define MAX_NODES 200000
#define MAX_EDGES 1000000
#define TYPICAL_NODES 512

static void note_problem_at(struct tt_graph *graph, bool shared, uint64_t address, const char *what)
{
	if (!graph->problem->message[0])
		tt_error_set(graph->problem, "the instruction at %#" PRIx64 " %s", address, what);
	graph->own_code_has_problem |= !shared;
}

int tt_graph_note_problem(struct tt_graph *graph, uint32_t node, const char *what)
{
	note_problem_at(graph, tt_part_of(graph, node)->shared,
			tt_graph_node(graph, node)->instruction.address, what);
	return 0;
}

static struct tt_bytes code_from(const struct tt_code_part *part, uint64_t address)
{
	return (struct tt_bytes){ part->code + (address - part->record.range.start),
				  part->record.range.end - address };
}

struct tt_effects tt_graph_effects(const struct tt_graph *graph, uint32_t node)
{
	uint64_t address = tt_graph_node(graph, node)->instruction.address;
	struct tt_effects effects = tt_decode_effects(code_from(tt_part_of(graph, node), address));

	/* No site lies in such a sequence, and none moves across one, since it may run again. */
	if (tt_is_restartable(graph->binary, address))
		effects.probeable = effects.emulated = effects.brief = false;
	return effects;
}

static int find_code(const struct tt_graph *graph, struct tt_code_part *part)
{
	struct tt_range range = part->record.range;
	struct tt_bytes code = tt_binary_bytes(graph->binary, range.start, PF_X);

	part->code = code.data;
	return code.data && range.end - range.start <= code.size ? 0 : -ENOENT;
}

int tt_graph_find_bounds(struct tt_graph *graph, uint64_t address, struct tt_code_part *part)
{
	struct tt_rule_cursor cursor;
	struct tt_frame_rule rule;
	struct tt_extent extent;
	int result;

	*part = (struct tt_code_part){ 0 };
	result = tt_unwind_find(graph->binary, address, &part->record);
	if (!result) {
		tt_rule_cursor_start(&cursor, &part->record);
		rule = tt_rule_at(&cursor, part->record.range.start);
		part->fragment = rule.kind != TT_RULE_MISSING && !tt_rule_is_of_entry(rule);
	} else if (result == -ENOENT) {
		result = tt_binary_find_extent(graph->binary, address, &extent);
		if (!result)
			*part = (struct tt_code_part){ .record.range = extent.range,
						       .fragment = extent.cold };
	}
	return result ?: find_code(graph, part);
}

static int add_part(struct tt_graph *graph, struct tt_code_part part)
{
	uint64_t address = part.record.range.start;
	struct tt_rule_cursor cursor;
	struct tt_node node = {
		.first_in = TT_NONE,
		.first_out = TT_NONE,
		.depth = TT_UNKNOWN_DEPTH,
		.frame_depth = TT_UNKNOWN_DEPTH,
		.part = graph->parts.count,
	};

	part.first = graph->nodes.count;
	tt_rule_cursor_start(&cursor, &part.record);
	for (; address < part.record.range.end; address += node.instruction.length) {
		if (graph->nodes.count == MAX_NODES) {
			note_problem_at(graph, part.shared, address, "is one too many to analyse");
			break;
		}
		if (!tt_decode(code_from(&part, address), address, &node.instruction)) {
			note_problem_at(graph, part.shared, address, "cannot be decoded");
			break;
		}
		node.rule = tt_rule_at(&cursor, address);
		if (tt_vector_push(&graph->nodes, node))
			return -ENOMEM;
	}
	part.end = graph->nodes.count;
	return tt_vector_push(&graph->parts, part);
}

const struct tt_code_part *tt_graph_part_at(const struct tt_graph *graph, uint64_t address)
{
	tt_vector_each(part, &graph->parts)
		if (tt_range_holds(part->record.range, address))
			return part;
	return NULL;
}

static uint32_t first_node_from(const struct tt_graph *graph, const struct tt_code_part *part,
				uint64_t address)
{
	const struct tt_node *nodes = tt_graph_node(graph, part->first);

	return part->first +
	       tt_bisect(i, part->end - part->first, nodes[i].instruction.address < address);
}

uint32_t tt_graph_node_at(const struct tt_graph *graph, uint64_t address)
{
	const struct tt_code_part *part = tt_graph_part_at(graph, address);
	uint32_t node;

	if (!part)
		return TT_NONE;
	node = first_node_from(graph, part, address);
	if (node == part->end || tt_graph_node(graph, node)->instruction.address != address)
		return TT_NONE;
	return node;
}

static int add_edge(struct tt_graph *graph, uint32_t from, uint32_t to, enum tt_edge_kind kind)
{
	struct tt_node *source = tt_graph_node(graph, from), *target = tt_graph_node(graph, to);
	struct tt_edge edge = { from, to, target->first_in, source->first_out, kind };

	if (graph->edges.count == MAX_EDGES)
		return tt_graph_note_problem(graph, from, "has too many targets to analyse");
	if (tt_vector_push(&graph->edges, edge))
		return -ENOMEM;
	source->first_out = target->first_in = graph->edges.count - 1;
	return 0;
}

/*
 * A cold part that starts without a frame looks like a tail-called function, and passes for one:
 * to call an exit shared when it is not does no harm.
 */
int tt_graph_link(struct tt_graph *graph, uint32_t from, uint64_t address, enum tt_edge_kind kind)
{
	uint32_t to;

	if (!tt_graph_part_at(graph, address)) {
		struct tt_code_part part;
		int result = tt_graph_find_bounds(graph, address, &part);

		/* Unoptimised code says "unreachable" by a jump to the padding behind itself. */
		if (result == -ENOENT && address == tt_part_of(graph, from)->record.range.end)
			return 0;
		if (result == -ENOENT)
			return tt_graph_note_problem(graph, from,
						     "leads to code of unknown bounds");
		if (result)
			return result;
		if (graph->parts.count >= MAX_PARTS)
			return tt_graph_note_problem(graph, from,
						     "is one tail jump too many to follow");
		part.shared = !part.fragment || tt_part_of(graph, from)->shared;
		if (add_part(graph, part))
			return -ENOMEM;
	}
	to = tt_graph_node_at(graph, address);
	/* Older C libraries jump over the lock of an instruction while there is one thread. */
	if (to == TT_NONE && (to = tt_graph_node_at(graph, address - 1)) != TT_NONE &&
	    !tt_graph_effects(graph, to).starts_with_lock)
		to = TT_NONE;
	if (to == TT_NONE)
		return tt_graph_note_problem(graph, from,
					     "leads into the middle of an instruction");
	return add_edge(graph, from, to, kind);
}

static int link_next(struct tt_graph *graph, uint32_t node)
{
	if (node + 1 < tt_part_of(graph, node)->end)
		return add_edge(graph, node, node + 1, TT_EDGE_PLAIN);
	return 0;
}

/* Nothing marks a call that never returns, but what follows it may show that it cannot. */
static bool may_return(const struct tt_graph *graph, uint32_t call)
{
	const struct tt_node *node = tt_graph_node(graph, call);
	uint32_t next = call + 1, end = tt_part_of(graph, call)->end;

	if (node->callee_kind == TT_CALLEE_THROWS || node->callee_kind == TT_CALLEE_ABORTS)
		return false;
	while (next < end && tt_graph_node(graph, next)->instruction.padding)
		next++;
	return next < end && tt_rules_agree(node->rule, tt_graph_node(graph, next)->rule);
}

static int link_call(struct tt_graph *graph, uint32_t call)
{
	struct tt_node *node = tt_graph_node(graph, call);
	struct tt_range range = tt_part_of(graph, call)->record.range;
	struct tt_callee callee;

	if (tt_find_callee(graph->binary, &node->instruction, &callee))
		return -ENOMEM;
	node->callee_kind = callee.kind;
	if (callee.address != range.start && tt_range_holds(range, callee.address))
		tt_graph_note_problem(graph, call, "calls into the middle of its own function");
	return may_return(graph, call) ? link_next(graph, call) : 0;
}

/* A conditional jump runs even when not taken, so the exit is in the stub that it leads to. */
static int link_stub(struct tt_graph *graph, uint32_t branch, struct tt_range range)
{
	struct tt_code_part stub = { .record.range = range, .shared = true };

	if (!tt_graph_part_at(graph, range.start)) {
		if (graph->parts.count >= MAX_PARTS || find_code(graph, &stub))
			return tt_graph_note_problem(graph, branch,
						     "is a tail jump that cannot be followed");
		if (add_part(graph, stub))
			return -ENOMEM;
	}
	return tt_graph_link(graph, branch, range.start, TT_EDGE_PLAIN);
}

static int link_jump(struct tt_graph *graph, uint32_t jump)
{
	struct tt_node *node = tt_graph_node(graph, jump);
	const struct tt_instruction *instruction = &node->instruction;
	struct tt_callee callee;

	if (instruction->reference == TT_REFERENCE_NONE)
		return 0;
	if (instruction->reference == TT_REFERENCE_CODE &&
	    (tt_range_holds(tt_part_of(graph, jump)->record.range, instruction->target) ||
	     tt_part_of(graph, jump)->fragment) &&
	    tt_graph_part_at(graph, instruction->target))
		return tt_graph_link(graph, jump, instruction->target, TT_EDGE_PLAIN);
	if (tt_find_callee(graph->binary, instruction, &callee))
		return -ENOMEM;
	if (callee.address)
		return tt_graph_link(graph, jump, callee.address, TT_EDGE_PLAIN);
	if (instruction->reference == TT_REFERENCE_CODE && !callee.stub_end)
		return tt_graph_note_problem(graph, jump, "leads to a stub of an unknown kind");
	if (instruction->flow == TT_FLOW_BRANCH)
		return link_stub(graph, jump,
				 (struct tt_range){ instruction->target, callee.stub_end });
	node->leaves = true;
	return 0;
}

static int link_node(struct tt_graph *graph, uint32_t node)
{
	switch (tt_graph_node(graph, node)->instruction.flow) {
	case TT_FLOW_NEXT:
		return link_next(graph, node);
	case TT_FLOW_BRANCH:
		return link_next(graph, node) ?: link_jump(graph, node);
	case TT_FLOW_JUMP:
		return link_jump(graph, node);
	case TT_FLOW_CALL:
		return link_call(graph, node);
	case TT_FLOW_STRANGE:
		return tt_graph_note_problem(graph, node, "transfers control in an unusual way");
	default:
		return 0;
	}
}

static int link_landing(void *context, struct tt_range range, uint64_t pad)
{
	struct tt_graph *graph = context;
	const struct tt_code_part *part = tt_graph_part_at(graph, range.start);
	int result = 0;

	if (!part)
		return 0;
	for (uint32_t i = first_node_from(graph, part, range.start),
		      end = first_node_from(graph, part, range.end);
	     i < end && !result; i++)
		if (tt_graph_node(graph, i)->instruction.flow == TT_FLOW_CALL)
			result = tt_graph_link(graph, i, pad, TT_EDGE_LANDING);
	return result;
}

int tt_graph_link_part(struct tt_graph *graph, struct tt_code_part part)
{
	int result = 0;

	for (uint32_t i = part.first; i < part.end && !result; i++)
		result = link_node(graph, i);
	result =
		result ?: tt_unwind_find_landings(graph->binary, &part.record, link_landing, graph);
	if (result != -EBADMSG)
		return result;
	note_problem_at(graph, part.shared, part.record.range.start,
			"has a damaged exception table");
	return 0;
}

/* Without bounds, only the first instruction is known to be one. */
static int add_lone_instruction(struct tt_graph *graph, uint64_t address)
{
	struct tt_bytes code = tt_binary_bytes(graph->binary, address, PF_X);
	struct tt_code_part part = { .code = code.data };
	struct tt_instruction instruction;

	if (!tt_decode(code, address, &instruction))
		return -ENOTSUP;
	note_problem_at(graph, false, address,
			"starts a function with neither unwind tables nor a size");
	part.record.range = (struct tt_range){ address, address + instruction.length };
	return add_part(graph, part);
}

int tt_graph_start(struct tt_graph *graph, uint64_t address)
{
	struct tt_code_part part;
	int result;

	if (tt_vector_reserve(&graph->nodes, TYPICAL_NODES) ||
	    tt_vector_reserve(&graph->edges, TYPICAL_NODES) || tt_read_restartable(graph->binary))
		return -ENOMEM;
	result = tt_graph_find_bounds(graph, address, &part);
	if (result == -ENOENT)
		result = add_lone_instruction(graph, address);
	else if (!result)
		result = add_part(graph, part);
	if (result)
		return result;
	graph->entry = tt_graph_node_at(graph, address);
	if (graph->entry == TT_NONE)
		return -ENOTSUP;
	if (graph->entry || graph->parts.items[0].fragment)
		tt_graph_note_problem(graph, graph->entry, "is not where a function starts");
	return 0;
}

void tt_graph_clear(struct tt_graph *graph)
{
	tt_vector_clear(&graph->parts);
	tt_vector_clear(&graph->nodes);
	tt_vector_clear(&graph->edges);
}

bool tt_graph_may_repeat(const struct tt_graph *graph, uint32_t node, bool past_calls)
{
	tt_autofree uint32_t *pending = reallocarray(NULL, graph->nodes.count, sizeof(*pending));
	tt_autofree bool *seen = calloc(graph->nodes.count, sizeof(*seen));
	size_t count = 0;

	if (!pending || !seen)
		return true;
	for (pending[count++] = node; count;) {
		const struct tt_node *from = tt_graph_node(graph, pending[--count]);

		if (!past_calls && from->instruction.flow == TT_FLOW_CALL)
			continue;
		tt_each_edge_out(edge, graph, from) {
			if (edge->to == node)
				return true;
			if (!seen[edge->to])
				pending[count++] = edge->to;
			seen[edge->to] = true;
		}
	}
	return false;
}
