/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/tensors/compiler.h"

_Static_assert(TT_DO_AT_LEAST - TT_DO_ADD == TT_CODE_AT_LEAST - TT_CODE_ADD, "they are in step");

/* Names may use a parameter many times, so a short text can stand for a huge tree. */
#define LONGEST_SCRIPT 512

struct compiler {
	tt_script *script;
	enum tt_script_place place;
	unsigned int depth;
	struct tt_error *error;
};

static int compile(struct compiler *compiler, const struct tt_term *node);

static int emit(struct compiler *compiler, struct tt_operation operation)
{
	if (compiler->script->count >= LONGEST_SCRIPT)
		return tt_fail(compiler->error, -EINVAL, "the expressions are too long");
	return tt_vector_push(compiler->script, operation) ? tt_out_of_memory(compiler->error) : 0;
}

#define EMIT(compiler, what, ...) \
	emit(compiler, (struct tt_operation){ .action = TT_DO_##what, __VA_ARGS__ })

static bool is_small_number(const struct tt_term *node)
{
	return node->kind == TT_TERM_CONSTANT && node->number == (int32_t)node->number;
}

/* Takes the numbers that are added to @node off it, and returns what is left. */
static const struct tt_term *split_offset(const struct tt_term *node, int32_t *offset)
{
	int32_t sum;

	*offset = 0;
	while (node->kind == TT_TERM_OPERATOR && node->code == TT_CODE_ADD &&
	       is_small_number(node->inputs[1]) &&
	       !__builtin_add_overflow(*offset, node->inputs[1]->number, &sum)) {
		*offset = sum;
		node = node->inputs[0];
	}
	return node;
}

static bool is_tensor(const struct compiler *compiler, const struct tt_term *node)
{
	return compiler->place == TT_IN_LAYOUT && node->kind == TT_TERM_ARGUMENT && !node->number;
}

static int compile_load(struct compiler *compiler, const struct tt_term *node, int64_t bits)
{
	int32_t offset;
	const struct tt_term *base = split_offset(node->inputs[0], &offset);

	if (is_tensor(compiler, base))
		return EMIT(compiler, MEMBER, .bits = bits, .number = offset);
	return compile(compiler, base) ?: EMIT(compiler, LOAD, .bits = bits, .number = offset);
}

/* A narrowed load reads no more than it keeps: the bytes beyond may lie on an unmapped page. */
static int compile_narrowing(struct compiler *compiler, const struct tt_term *node)
{
	const struct tt_term *input = node->inputs[0];
	int result = input->kind == TT_TERM_LOAD ? compile_load(compiler, input, node->number)
						 : compile(compiler, input);

	if (node->code == TT_CODE_SIGNED)
		return result ?: EMIT(compiler, SIGNED, .bits = node->number);
	return result || input->kind == TT_TERM_LOAD
		       ? result
		       : EMIT(compiler, UNSIGNED, .bits = node->number);
}

/* Compiles @node, with a jump before it that passes over it. */
static int compile_skippable(struct compiler *compiler, enum tt_action jump,
			     const struct tt_term *node)
{
	size_t from = compiler->script->count;
	int result =
		emit(compiler, (struct tt_operation){ .action = jump }) ?: compile(compiler, node);

	if (!result)
		tt_script_land(compiler->script, from);
	return result;
}

static int compile_choice(struct compiler *compiler, const struct tt_term *node)
{
	int result = compile(compiler, node->inputs[0]);
	size_t from = compiler->script->count;

	result = result ?: compile_skippable(compiler, TT_DO_JUMP_IF_ZERO, node->inputs[1]);
	if (result)
		return result;
	compiler->script->items[from].number++; /* past the jump that comes next */
	return compile_skippable(compiler, TT_DO_JUMP, node->inputs[2]);
}

static int compile_binary(struct compiler *compiler, const struct tt_term *node)
{
	struct tt_operation operation = { .action = TT_DO_ADD + (node->code - TT_CODE_ADD) };
	const struct tt_term *right = node->inputs[1];
	int result = compile(compiler, node->inputs[0]);

	if (is_small_number(right)) {
		operation.immediate = true;
		operation.number = (int32_t)right->number;
		return result ?: emit(compiler, operation);
	}
	if (!result && ++compiler->depth > TT_SCRIPT_DEPTH)
		return tt_fail(compiler->error, -EINVAL, "this is nested too deeply");
	result = result ?: EMIT(compiler, PUSH) ?: compile(compiler, right);
	compiler->depth--;
	return result ?: emit(compiler, operation);
}

static int compile_operator(struct compiler *compiler, const struct tt_term *node)
{
	enum tt_action jump = node->code == TT_CODE_AND ? TT_DO_JUMP_IF_ZERO : TT_DO_JUMP_IF_SET;

	switch (node->code) {
	case TT_CODE_VALUE:
		return EMIT(compiler, UNKNOWN);
	case TT_CODE_UNSIGNED:
	case TT_CODE_SIGNED:
		return compile_narrowing(compiler, node);
	case TT_CODE_CHOOSE:
		return compile_choice(compiler, node);
	case TT_CODE_AND:
	case TT_CODE_OR:
		return compile(compiler, node->inputs[0])
			?: compile_skippable(compiler, jump, node->inputs[1])
			?: EMIT(compiler, UNEQUAL, .immediate = true);
	default:
		return compile_binary(compiler, node);
	}
}

static int compile(struct compiler *compiler, const struct tt_term *node)
{
	enum tt_script_place place = compiler->place;
	int32_t offset;

	if (is_tensor(compiler, split_offset(node, &offset)))
		return EMIT(compiler, TENSOR, .number = offset);
	switch (node->kind) {
	case TT_TERM_CONSTANT:
		if (!is_small_number(node))
			return tt_fail(compiler->error, -EINVAL,
				       "a number here must fit 32 bits, with its sign");
		return EMIT(compiler, CONSTANT, .number = (int32_t)node->number);
	case TT_TERM_ARGUMENT:
		if (place == TT_IN_LAYOUT)
			return tt_fail(compiler->error, -EINVAL,
				       "a layout has only arg0, which is the tensor");
		return EMIT(compiler, ARGUMENT, .number = (int32_t)node->number);
	case TT_TERM_INDEX:
		if (place != TT_IN_LOOP)
			return tt_fail(compiler->error, -EINVAL, "only \"each\" has an index");
		return EMIT(compiler, INDEX);
	case TT_TERM_RETURN:
	case TT_TERM_AFTER:
		if (place != TT_AT_EXIT)
			return tt_fail(compiler->error, -EINVAL,
				       "this is read at the entry: it cannot use ret or after()");
		return node->kind == TT_TERM_AFTER ? compile(compiler, node->inputs[0])
						   : EMIT(compiler, RETURN);
	case TT_TERM_LOAD:
		return compile_load(compiler, node, 64);
	case TT_TERM_OPERATOR:
		return compile_operator(compiler, node);
	default:
		return tt_fail(compiler->error, -EINVAL,
			       "a number is needed here, not a string or a list");
	}
}

int tt_script_compile(tt_script *script, const struct tt_term *root, enum tt_script_place place,
		      struct tt_error *error)
{
	return compile(&(struct compiler){ .script = script, .place = place, .error = error },
		       root);
}
