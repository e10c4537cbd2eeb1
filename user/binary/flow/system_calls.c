/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The instruction itself must never be probed. The kernel would run it out of line, and the trap
 * of that single step comes only after the next instruction, which is not there.
 */
#include "binary/flow/system_calls.h"

#include "arch/system_calls.h"
#include "arch/usdt.h"
#include "binary/flow/builder.h"

#define MAX_SLIDE 8
#define MAX_SEARCH_DEPTH 2048
#define NUMBER_REGISTER TT_BIT(tt_system_call_words[0])

struct origins {
	const struct tt_graph *graph;
	const struct tt_system_call_search *search;
	uint32_t *seen; /* by node: the registers that have been followed back from there */
	bool wanted, unknown;
	bool in_variable; /* as unoptimised code has even a constant */
};

static uint32_t constant_at(const struct tt_binary *binary, uint64_t address, uint64_t *value)
{
	return tt_decode_constant(tt_binary_bytes(binary, address, PF_X), value);
}

/* The register whose value an instruction takes over, or 0. */
static uint32_t copied_by(const struct tt_effects *effects)
{
	return effects->narrowed_register ?: effects->copy_offset ? 0 : effects->copied_register;
}

static bool survives_calls(uint32_t holder)
{
	for (size_t i = 0; i < TT_KEPT_REGISTERS; i++)
		if (holder == TT_BIT(tt_architecture.dwarf_words[tt_architecture.dwarf_kept[i]]))
			return true;
	return false;
}

static bool loads_variable(const struct tt_source *source)
{
	return source->loads && source->offset < 0 &&
	       source->base == tt_architecture.dwarf_words[tt_architecture.dwarf_frame_pointer] + 1;
}

/* Follows the register @holder back from @index. A loop may have its number loaded far ahead. */
static void find_origins(struct origins *origins, uint32_t index, uint32_t holder, size_t depth)
{
	const struct tt_graph *graph = origins->graph;

	if (origins->seen[index] & holder)
		return;
	origins->seen[index] |= holder;
	origins->unknown |= index == graph->entry;
	tt_each_edge_in(edge, graph, tt_graph_node(graph, index)) {
		const struct tt_instruction *from = &tt_graph_node(graph, edge->from)->instruction;
		struct tt_effects effects = tt_graph_effects(graph, edge->from);
		uint32_t before = effects.written_registers & holder ? copied_by(&effects) : holder;
		uint64_t number;

		if (constant_at(graph->binary, from->address, &number) == holder)
			origins->wanted |= origins->search->wanted(number);
		else if (!before && loads_variable(&effects.source))
			origins->in_variable = true;
		else if (!before || depth == MAX_SEARCH_DEPTH ||
			 (from->flow == TT_FLOW_CALL && !survives_calls(holder)))
			origins->unknown = true;
		else
			find_origins(origins, edge->from, before, depth + 1);
	}
}

static bool only_falls_into(const struct tt_graph *graph, uint32_t index)
{
	const struct tt_node *node = tt_graph_node(graph, index);

	tt_each_edge_in(edge, graph, node)
		if (edge->from + 1 != index || node[-1].instruction.flow != TT_FLOW_NEXT)
			return false;
	return node->first_in != TT_NONE && index != graph->entry;
}

static bool is_in_wrapper(const struct tt_graph *graph, uint32_t index)
{
	while (only_falls_into(graph, index))
		index--;
	return index == graph->entry;
}

static struct tt_site site_at(const struct tt_graph *graph, uint32_t index, bool emulated)
{
	const struct tt_code_part *part = tt_part_of(graph, index);
	uint64_t address = tt_graph_node(graph, index)->instruction.address;

	return (struct tt_site){ .offset = part->code - graph->binary->file.data + address -
					   part->record.range.start,
				 .emulated = emulated };
}

/* Moves @number to where it is before the instruction at @index. */
static bool trace_number(const struct tt_graph *graph, uint32_t index,
			 const struct tt_effects *effects, struct tt_usdt_argument *number)
{
	uint32_t holder = TT_BIT(number->saved_at);
	uint64_t value;

	if (number->kind != TT_USDT_REGISTER)
		return number->kind == TT_USDT_CONSTANT;
	if (!(effects->written_registers & holder))
		return true;
	if (constant_at(graph->binary, tt_graph_node(graph, index)->instruction.address, &value))
		*number = (struct tt_usdt_argument){ TT_USDT_CONSTANT, .number = (int64_t)value };
	else if (copied_by(effects))
		number->saved_at = __builtin_ctz(copied_by(effects));
	else if (effects->source.loads && effects->source.base && !effects->source.index)
		*number = (struct tt_usdt_argument){ TT_USDT_MEMORY,
						     .saved_at = effects->source.base - 1,
						     .number = effects->source.offset };
	else
		return false;
	return true;
}

/*
 * A hook may later write its jump over a function's start. If that has the byte of a breakpoint at
 * a site, the kernel "restores" it. The first byte never is one, so the site moves up to the mark
 * of a branch target.
 */
static bool follows_mark(const struct tt_graph *graph, uint32_t index)
{
	struct tt_effects first = tt_graph_effects(graph, graph->entry);

	return index == graph->entry + 1 && only_falls_into(graph, index) && first.probeable &&
	       !first.written_registers && !first.store;
}

static bool choose_before(const struct tt_graph *graph, uint32_t index,
			  struct tt_system_call_site *call)
{
	struct tt_usdt_argument number = { TT_USDT_REGISTER, .saved_at = tt_system_call_words[0] };

	for (size_t i = 0; i < MAX_SLIDE && only_falls_into(graph, index); i++) {
		struct tt_effects effects = tt_graph_effects(graph, --index);

		if (!effects.brief || !trace_number(graph, index, &effects, &number))
			return false;
		if (!effects.probeable || follows_mark(graph, index))
			continue;
		call->before = site_at(graph, index, effects.emulated);
		return tt_append_usdt_argument(&number, call->number, sizeof(call->number));
	}
	return false;
}

/* Other paths may join on the way: a hit there means nothing unless one before it came first. */
static bool choose_after(const struct tt_graph *graph, uint32_t index,
			 struct tt_system_call_site *call)
{
	uint32_t end = TT_MIN(tt_part_of(graph, index)->end, index + MAX_SLIDE), needed = 0;

	for (size_t i = 0; i < TT_SYSTEM_CALL_VALUES; i++) {
		struct tt_usdt_argument value = { TT_USDT_REGISTER,
						  .saved_at = tt_system_call_words[i] };

		needed |= TT_BIT(value.saved_at);
		tt_append_usdt_argument(&value, call->values, sizeof(call->values));
	}
	while (++index < end) {
		struct tt_effects effects = tt_graph_effects(graph, index);
		enum tt_flow flow = tt_graph_node(graph, index)->instruction.flow;

		/* The kernel's emulation of a call need not know of a shadow stack. */
		if (flow == TT_FLOW_CALL)
			break;
		if (effects.emulated || (effects.probeable && !call->after.offset))
			call->after = site_at(graph, index, effects.emulated);
		if (effects.emulated || flow != TT_FLOW_NEXT || !effects.brief ||
		    effects.written_registers & needed)
			break;
	}
	return call->after.offset;
}

static int examine(struct tt_binary *binary, uint64_t function, uint64_t address,
		   const struct tt_system_call_search *search)
{
	struct tt_error problem = { 0 };
	tt_cleanup(tt_graph_clear) struct tt_graph graph = { .binary = binary,
							     .problem = &problem };
	struct origins origins = { .graph = &graph, .search = search };
	struct tt_system_call_site call = { 0 };
	tt_autofree uint32_t *seen = NULL;
	int result = tt_graph_build(&graph, function);
	uint32_t index = result ? TT_NONE : tt_graph_node_at(&graph, address);

	if (index == TT_NONE)
		return result == -ENOMEM ? result : 0;
	origins.seen = seen = calloc(graph.nodes.count, sizeof(*seen));
	if (!seen)
		return -ENOMEM;
	find_origins(&origins, index, NUMBER_REGISTER, 0);
	if (!origins.wanted && !origins.in_variable &&
	    !(origins.unknown && is_in_wrapper(&graph, index)))
		return 0;
	if (graph.own_code_has_problem || !tt_graph_node(&graph, index)->reached)
		call.flaw = "one lies in code that cannot be followed";
	else if (!choose_before(&graph, index, &call) || !choose_after(&graph, index, &call))
		call.flaw = "one has no instruction beside it that can be probed";
	return call.flaw && !origins.wanted ? 0 : search->visit(search->context, &call);
}

/* Spares the graph where the bytes are no instruction, or plainly make another call. */
static bool is_candidate(const struct tt_binary *binary, uint64_t at, uint64_t address,
			 const struct tt_system_call_search *search)
{
	struct tt_instruction last = { 0 };
	uint64_t number;

	while (at < address && tt_decode(tt_binary_bytes(binary, at, PF_X), at, &last))
		at += last.length;
	return at == address && (constant_at(binary, last.address, &number) != NUMBER_REGISTER ||
				 search->wanted(number));
}

int tt_binary_find_system_calls(struct tt_binary *binary,
				const struct tt_system_call_search *search)
{
	int result = 0;

	tt_vector_each(section, &binary->sections) {
		if (!(section->header.sh_flags & SHF_EXECINSTR) ||
		    section->bytes.size > search->most_bytes)
			continue;
		for (size_t at = 0; !result && tt_skip_to_system_call(section->bytes, &at); at++) {
			uint64_t address = section->header.sh_addr + at;
			struct tt_code_part part;

			result = tt_graph_find_bounds(&(struct tt_graph){ .binary = binary },
						      address, &part);
			if (!result &&
			    is_candidate(binary, part.record.range.start, address, search))
				result = examine(binary, part.record.range.start, address, search);
			else if (result != -ENOMEM)
				result = 0;
		}
	}
	return result;
}
