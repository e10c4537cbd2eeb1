/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/expression.h"

#define OFFSET_ALONE "offset_in() serves only in a load, as in [arg0 + offset_in(get_rank)]"

/* A register, some loads, and an offset that no load has used yet. */
struct chain {
	struct tt_fetch fetch;
	int64_t offset;
	bool late;
	/* The offset_in() that each load adds, and that the next will; or NULL. */
	const struct tt_term *members[TT_MAX_LOADS + 1];
};

static int follow_offset(const struct tt_term *node, struct chain *chain, struct tt_error *error);

static int follow(const struct tt_term *node, struct chain *chain, struct tt_error *error)
{
	int result;

	switch (node->kind) {
	case TT_TERM_ARGUMENT:
		chain->fetch.argument = node->number;
		return 0;
	case TT_TERM_RETURN:
		chain->fetch.base = TT_BASE_RETURN;
		chain->late = true;
		return 0;
	case TT_TERM_AFTER:
		chain->late = true;
		return follow(node->inputs[0], chain, error);
	case TT_TERM_LOAD:
		result = follow(node->inputs[0], chain, error);
		if (result)
			return result;
		if (chain->fetch.loads == TT_MAX_LOADS)
			return tt_fail(error, -EINVAL, "at most %d loads may follow one another",
				       TT_MAX_LOADS);
		chain->fetch.offsets[chain->fetch.loads++] = (int32_t)chain->offset;
		chain->fetch.width = sizeof(uint64_t);
		chain->offset = 0;
		return 0;
	default:
		return follow_offset(node, chain, error);
	}
}

static int follow_offset(const struct tt_term *node, struct chain *chain, struct tt_error *error)
{
	const int64_t limit = 1 << 24;
	int64_t offset;
	int result;

	if (node->kind == TT_TERM_OPERATOR && node->code == TT_CODE_ADD &&
	    node->inputs[1]->kind == TT_TERM_OFFSET) {
		result = follow(node->inputs[0], chain, error);
		if (!result && chain->members[chain->fetch.loads])
			return tt_fail(error, -EINVAL, "an address may have only one offset_in()");
		chain->members[chain->fetch.loads] = node->inputs[1];
		return result;
	}
	if (node->kind != TT_TERM_OPERATOR ||
	    (node->code != TT_CODE_ADD && node->code != TT_CODE_SUBTRACT) ||
	    node->inputs[1]->kind != TT_TERM_CONSTANT)
		return tt_fail(
			error, -EINVAL,
			"an address must be an argument, ret or a load, plus or minus a number");
	offset = node->inputs[1]->number;
	if (offset > limit || offset < -limit)
		return tt_fail(error, -EINVAL, "an offset may be at most 16 MiB");
	result = follow(node->inputs[0], chain, error);
	chain->offset += node->code == TT_CODE_ADD ? offset : -offset;
	return result;
}

/* Returns its number among the probe's, from 1. */
static int add_getter(struct tt_probe *probe, const struct tt_term *node, struct tt_error *error)
{
	struct tt_getter *getters = probe->getters;

	for (int index = 0; index < TT_MAX_GETTERS; index++) {
		if (!getters[index].name)
			getters[index] = (struct tt_getter){ node->text, (int)node->number };
		if (getters[index].length == node->number &&
		    !memcmp(getters[index].name, node->text, node->number))
			return index + 1;
	}
	return tt_fail(error, -EINVAL, "a probe may name at most %d functions in offset_in()",
		       TT_MAX_GETTERS);
}

/* Returns the index of the chain's value. */
static int add_value(struct tt_probe *probe, struct chain *chain, struct tt_error *error)
{
	struct tt_fetch *fetch = &chain->fetch;
	uint8_t members[TT_MAX_LOADS] = { 0 };
	int index;

	for (size_t load = 0; load < fetch->loads; load++) {
		index = chain->members[load] ? add_getter(probe, chain->members[load], error) : 0;
		if (index < 0)
			return index;
		members[load] = index;
	}
	if (chain->members[fetch->loads])
		return tt_fail(error, -EINVAL, OFFSET_ALONE);
	/* An argument is the same before and after; only what it points to can change. */
	if (chain->late && fetch->base == TT_BASE_ARGUMENT && fetch->loads)
		fetch->base = TT_BASE_KEPT;
	for (index = 0; index < probe->fetch_count; index++)
		if (!memcmp(&probe->fetches[index], fetch, sizeof(*fetch)) &&
		    !memcmp(probe->members[index], members, sizeof(members)))
			return index;
	if (index == TT_MAX_VALUES)
		return tt_fail(error, -EINVAL, "a probe may read at most %d values", TT_MAX_VALUES);
	memcpy(probe->members[index], members, sizeof(members));
	probe->fetches[probe->fetch_count++] = *fetch;
	if (fetch->base != TT_BASE_ARGUMENT)
		probe->spec.late |= TT_BIT(index);
	return index;
}

struct compiler {
	struct tt_probe *probe;
	size_t step;
	struct tt_error *error;
};

static int emit(struct compiler *compiler, enum tt_opcode code, int64_t argument)
{
	if (compiler->step == TT_MAX_STEPS)
		return tt_fail(compiler->error, -EINVAL, "the probe's expressions are too long");
	compiler->probe->spec.codes[compiler->step] = code;
	compiler->probe->spec.arguments[compiler->step++] = argument;
	return 0;
}

/* A narrowed load reads no more than @bits: the bytes beyond may lie on an unmapped page. */
static int compile(struct compiler *compiler, const struct tt_term *node, bool late, int64_t bits)
{
	struct chain chain = { .late = late };
	int result = 0;

	switch (node->kind) {
	case TT_TERM_CONSTANT:
		return emit(compiler, TT_CODE_CONSTANT, node->number);
	case TT_TERM_AFTER:
		return compile(compiler, node->inputs[0], true, bits);
	case TT_TERM_OPERATOR:
		for (size_t i = 0; !result && i < TT_ARRAY_SIZE(node->inputs) && node->inputs[i];
		     i++)
			result = compile(compiler, node->inputs[i], late, node->number);
		return result ?: emit(compiler, node->code, node->number);
	case TT_TERM_ARGUMENT:
	case TT_TERM_RETURN:
	case TT_TERM_LOAD:
		result = follow(node, &chain, compiler->error);
		if (result)
			return result;
		if (bits && chain.fetch.loads)
			chain.fetch.width = bits / 8;
		result = add_value(compiler->probe, &chain, compiler->error);
		return result < 0 ? result : emit(compiler, TT_CODE_VALUE, result);
	case TT_TERM_INDEX:
		return tt_fail(compiler->error, -EINVAL, "only \"each\" has an index");
	case TT_TERM_OFFSET:
		return tt_fail(compiler->error, -EINVAL, OFFSET_ALONE);
	default:
		return tt_fail(compiler->error, -EINVAL,
			       "a number is needed here, not a string or a list");
	}
}

int tt_compile_operand(struct tt_probe *probe, enum tt_operand operand, const struct tt_term *root,
		       struct tt_error *error)
{
	struct compiler compiler = { .probe = probe, .error = error };
	struct tt_probe_spec *spec = &probe->spec;
	size_t first = 0;
	int result;

	for (size_t i = 0; i < TT_OPERAND_COUNT; i++)
		first += spec->operands[i].count;
	compiler.step = first;
	result = compile(&compiler, root, false, 0);
	if (result)
		return result;
	spec->operands[operand].first = first;
	spec->operands[operand].count = compiler.step - first;
	return 0;
}

static int add_list_length(struct tt_probe *probe, const struct tt_term *node,
			   struct tt_error *error)
{
	struct chain chain = { 0 };
	int result = follow(node, &chain, error);

	if (result)
		return result;
	if (chain.offset || chain.late)
		return tt_fail(error, -EINVAL, "a list's length must be an argument or a load");
	if (chain.fetch.loads)
		chain.fetch.width = sizeof(uint32_t);
	result = add_value(probe, &chain, error);
	if (result < 0)
		return result;
	probe->attachment.count = result;
	return 0;
}

int tt_compile_attachment(struct tt_probe *probe, const struct tt_term *root,
			  struct tt_error *error)
{
	struct tt_attachment *attachment = &probe->attachment;
	struct chain chain = { 0 };
	int result;

	if (attachment->kind)
		return tt_fail(error, -EINVAL, "a probe may read only one string or list");
	if (root->kind == TT_TERM_STRING)
		attachment->kind = TT_ATTACH_SHORT_STRING;
	else if (root->kind == TT_TERM_LONG_STRING)
		attachment->kind = TT_ATTACH_LONG_STRING;
	else if (root->kind == TT_TERM_WIDE_STRING)
		attachment->kind = TT_ATTACH_WIDE_STRING;
	else if (root->kind == TT_TERM_LIST)
		attachment->kind = TT_ATTACH_LIST;
	else
		return tt_fail(error, -EINVAL, "expected str(...), longstr(...) or list(...)");

	result = follow(root->inputs[0], &chain, error) ?: add_value(probe, &chain, error);
	if (result < 0)
		return result;
	if (probe->spec.late & TT_BIT(result))
		return tt_fail(
			error, -EINVAL,
			"a string or a list is read at the entry: it cannot use ret or after()");
	attachment->pointer = result;
	attachment->offset = (int32_t)chain.offset;
	return root->kind == TT_TERM_LIST ? add_list_length(probe, root->inputs[1], error) : 0;
}

int tt_compile_second_string(struct tt_probe *probe, const struct tt_term *root,
			     struct tt_error *error)
{
	struct tt_attachment first = probe->attachment;
	int result;

	probe->attachment.kind = TT_ATTACH_NOTHING;
	result = tt_compile_attachment(probe, root, error);
	if (result)
		return result;
	if (first.kind != TT_ATTACH_SHORT_STRING ||
	    probe->attachment.kind != TT_ATTACH_SHORT_STRING)
		return tt_fail(error, -EINVAL, "both this and \"name\" must be str(...)");
	first.kind = TT_ATTACH_TWO_STRINGS;
	first.second = probe->attachment.pointer;
	first.second_offset = probe->attachment.offset;
	probe->attachment = first;
	return 0;
}
