/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The control flow graph of a function: every instruction that one call may run before it returns,
 * callees aside. Edges err on the side of too many: a false one costs a cheap site, a missing one
 * would lose an exit.
 */
#pragma once

#include "base/error.h"
#include "binary/elf/callees.h"
#include "binary/elf/eh_frame.h"

#define TT_NONE UINT32_MAX
#define TT_UNKNOWN_DEPTH INT32_MIN
#define TT_LOW_HALF (1U << 31) /* beside the bit of a register */

/* A run of code with bounds of its own: the function, a cold part, or a tail-called function. */
struct tt_code_part {
	struct tt_unwind_record record; /* only its range, if there are no unwind tables */
	const uint8_t *code;
	uint32_t first, end; /* nodes */
	bool fragment;	     /* nothing can call it */
	bool shared;
	bool has_orphans; /* code, not padding, that no known edge leads to */
	bool has_switch;
};

struct tt_node {
	struct tt_instruction instruction;
	struct tt_frame_rule rule;
	uint32_t first_in, first_out; /* edges */
	int32_t depth, frame_depth;   /* how far each pointer is below the stack pointer at entry */
	uint8_t part;
	uint8_t callee_kind; /* enum tt_callee_kind */
	bool reached;
	bool dead;	    /* padding that nothing runs into */
	bool leaves;	    /* a tail jump that cannot be followed */
	uint8_t mark;	    /* for whoever walks the finished graph */
	uint32_t result;    /* near an exit: the register that holds what will be returned */
	bool gate_is_taken; /* of a branch that is an exit one way: which */
};

enum tt_edge_kind {
	TT_EDGE_PLAIN,
	TT_EDGE_TABLE,
	TT_EDGE_LANDING
};

struct tt_edge {
	uint32_t from, to;
	uint32_t next_in, next_out;
	enum tt_edge_kind kind;
};

struct tt_graph {
	struct tt_binary *binary;
	TT_VECTOR(struct tt_code_part) parts;
	TT_VECTOR(struct tt_node) nodes;
	TT_VECTOR(struct tt_edge) edges;
	uint32_t entry;
	bool own_code_has_problem;
	struct tt_error *problem; /* the first reason not to rely on the graph; else empty */
};

#define tt_each_edge_in(edge, graph, node)                                              \
	for (const struct tt_edge *edge = tt_graph_edge(graph, (node)->first_in); edge; \
	     edge = tt_graph_edge(graph, edge->next_in))
#define tt_each_edge_out(edge, graph, node)                                              \
	for (const struct tt_edge *edge = tt_graph_edge(graph, (node)->first_out); edge; \
	     edge = tt_graph_edge(graph, edge->next_out))

static inline const struct tt_edge *tt_graph_edge(const struct tt_graph *graph, uint32_t index)
{
	return index == TT_NONE ? NULL : &graph->edges.items[index];
}

static inline struct tt_node *tt_graph_node(const struct tt_graph *graph, uint32_t index)
{
	return &graph->nodes.items[index];
}

static inline struct tt_code_part *tt_part_of(const struct tt_graph *graph, uint32_t node)
{
	return &graph->parts.items[graph->nodes.items[node].part];
}

void tt_graph_clear(struct tt_graph *graph);

struct tt_effects tt_graph_effects(const struct tt_graph *graph, uint32_t node);

/* Whether one call may run @node twice, with or without a call between. True if in doubt. */
bool tt_graph_may_repeat(const struct tt_graph *graph, uint32_t node, bool past_calls);

/* Records "the instruction at ADDRESS " and @what. Evaluates to 0, as building goes on. */
int tt_graph_note_problem(struct tt_graph *graph, uint32_t node, const char *what);

/* For the files that build the graph. Adding a part moves the parts and the nodes. */
int tt_graph_start(struct tt_graph *graph, uint64_t address);
int tt_graph_link_part(struct tt_graph *graph, struct tt_code_part part);
int tt_graph_find_bounds(struct tt_graph *graph, uint64_t address, struct tt_code_part *part);
const struct tt_code_part *tt_graph_part_at(const struct tt_graph *graph, uint64_t address);
uint32_t tt_graph_node_at(const struct tt_graph *graph, uint64_t address);
int tt_graph_link(struct tt_graph *graph, uint32_t from, uint64_t address, enum tt_edge_kind kind);
