/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/syntax.h"

#include <ctype.h>
#include <string.h>

#define MAX_NESTING 32

struct parser {
	const char *at;
	struct tt_syntax *syntax;
	struct tt_error *error;
	unsigned int nesting;
};

/* Longer spellings come before their prefixes. Unlike in C, & binds tighter than a comparison. */
static const struct binary_operator {
	const char *spelling;
	enum tt_opcode code;
	int precedence;
} operators[] = {
	{ "||", TT_CODE_OR, 1 },       { "&&", TT_CODE_AND, 2 },   { "==", TT_CODE_EQUAL, 3 },
	{ "!=", TT_CODE_UNEQUAL, 3 },  { ">>", TT_CODE_SHIFT, 5 }, { "<=", TT_CODE_AT_MOST, 3 },
	{ ">=", TT_CODE_AT_LEAST, 3 }, { "<", TT_CODE_LESS, 3 },   { ">", TT_CODE_MORE, 3 },
	{ "&", TT_CODE_MASK, 4 },      { "+", TT_CODE_ADD, 6 },	   { "-", TT_CODE_SUBTRACT, 6 },
	{ "*", TT_CODE_MULTIPLY, 7 },
};

static const struct function {
	const char *name;
	struct tt_term node;
} functions[] = {
	{ "u8", { .kind = TT_TERM_OPERATOR, .code = TT_CODE_UNSIGNED, .number = 8 } },
	{ "u16", { .kind = TT_TERM_OPERATOR, .code = TT_CODE_UNSIGNED, .number = 16 } },
	{ "u32", { .kind = TT_TERM_OPERATOR, .code = TT_CODE_UNSIGNED, .number = 32 } },
	{ "i8", { .kind = TT_TERM_OPERATOR, .code = TT_CODE_SIGNED, .number = 8 } },
	{ "i16", { .kind = TT_TERM_OPERATOR, .code = TT_CODE_SIGNED, .number = 16 } },
	{ "i32", { .kind = TT_TERM_OPERATOR, .code = TT_CODE_SIGNED, .number = 32 } },
	{ "after", { .kind = TT_TERM_AFTER } },
	{ "str", { .kind = TT_TERM_STRING } },
	{ "longstr", { .kind = TT_TERM_LONG_STRING } },
	{ "list", { .kind = TT_TERM_LIST } },
};

static const struct tt_term *parse_expression(struct parser *parser);

static const struct tt_term *expected(struct parser *parser, const char *what)
{
	if (*parser->at)
		tt_error_set(parser->error, "expected %s at \"%.24s\"", what, parser->at);
	else
		tt_error_set(parser->error, "expected %s at the end", what);
	return NULL;
}

static void skip_spaces(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
}

static bool accept(struct parser *parser, const char *token)
{
	skip_spaces(parser);
	if (strncmp(parser->at, token, strlen(token)) != 0)
		return false;
	parser->at += strlen(token);
	return true;
}

static const struct tt_term *add(struct parser *parser, struct tt_term node)
{
	struct tt_syntax *syntax = parser->syntax;

	if (syntax->count == TT_ARRAY_SIZE(syntax->nodes))
		return expected(parser, "a shorter expression");
	syntax->nodes[syntax->count] = node;
	return &syntax->nodes[syntax->count++];
}

/* An expression, and the token that must follow it. */
static const struct tt_term *parse_until(struct parser *parser, const char *closer)
{
	const struct tt_term *node = parse_expression(parser);
	const char quoted[] = { '"', closer[0], '"', '\0' };

	if (node && !accept(parser, closer))
		return expected(parser, quoted);
	return node;
}

static const struct tt_term *parse_number(struct parser *parser)
{
	bool negative = accept(parser, "-");
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(parser->at, &end, strncasecmp(parser->at, "0x", 2) ? 10 : 16);
	if (errno || !isdigit((unsigned char)*parser->at))
		return expected(parser, "a number of at most 64 bits");
	parser->at = end;
	return add(parser, (struct tt_term){ .kind = TT_TERM_CONSTANT,
					     .number = (int64_t)(negative ? -number : number) });
}

static const struct tt_term *parse_argument(struct parser *parser)
{
	char *end;
	unsigned long index = strtoul(parser->at, &end, 10);

	if (!isdigit((unsigned char)*parser->at) || index >= TT_MAX_ARGUMENTS) {
		parser->at -= strlen("arg");
		return expected(parser, "an argument from arg0 to arg15");
	}
	parser->at = end;
	return add(parser, (struct tt_term){ .kind = TT_TERM_ARGUMENT, .number = (int64_t)index });
}

static const struct tt_term *parse_call(struct parser *parser, struct tt_term node)
{
	size_t count = node.kind == TT_TERM_LIST ? 2 : 1;

	if (!accept(parser, "("))
		return expected(parser, "\"(\"");
	for (size_t i = 0; i < count; i++) {
		node.inputs[i] = parse_until(parser, i + 1 < count ? "," : ")");
		if (!node.inputs[i])
			return NULL;
	}
	return add(parser, node);
}

static const struct tt_term *parse_term(struct parser *parser)
{
	struct tt_term load = { .kind = TT_TERM_LOAD };

	if (accept(parser, "("))
		return parse_until(parser, ")");
	if (accept(parser, "[")) {
		load.inputs[0] = parse_until(parser, "]");
		return load.inputs[0] ? add(parser, load) : NULL;
	}
	if (*parser->at == '-' || isdigit((unsigned char)*parser->at))
		return parse_number(parser);
	if (accept(parser, "arg"))
		return parse_argument(parser);
	if (accept(parser, "ret"))
		return add(parser, (struct tt_term){ .kind = TT_TERM_RETURN });
	/* No probe reads so many values, so this one is never known. */
	if (accept(parser, "unreadable"))
		return add(parser, (struct tt_term){ .kind = TT_TERM_OPERATOR,
						     .code = TT_CODE_VALUE,
						     .number = TT_MAX_VALUES });
	for (enum tt_direction direction = 0; direction < TT_DIRECTION_COUNT; direction++)
		if (accept(parser, tt_direction_name(direction)))
			return add(parser, (struct tt_term){ .kind = TT_TERM_CONSTANT,
							     .number = direction });
	for (size_t i = 0; i < TT_ARRAY_SIZE(functions); i++)
		if (accept(parser, functions[i].name))
			return parse_call(parser, functions[i].node);
	return expected(parser, "a value such as arg0, ret, 8, [arg0+8] or i32(ret)");
}

static const struct binary_operator *next_operator(struct parser *parser)
{
	skip_spaces(parser);
	for (size_t i = 0; i < TT_ARRAY_SIZE(operators); i++)
		if (!strncmp(parser->at, operators[i].spelling, strlen(operators[i].spelling)))
			return &operators[i];
	return NULL;
}

static const struct tt_term *parse_binary(struct parser *parser, int above)
{
	const struct tt_term *left = parse_term(parser);
	const struct binary_operator *next;

	while (left && (next = next_operator(parser)) && next->precedence > above) {
		struct tt_term node = { .kind = TT_TERM_OPERATOR,
					.code = next->code,
					.inputs = { left } };

		parser->at += strlen(next->spelling);
		node.inputs[1] = parse_binary(parser, next->precedence);
		left = node.inputs[1] ? add(parser, node) : NULL;
	}
	return left;
}

static const struct tt_term *parse_expression(struct parser *parser)
{
	struct tt_term choice = { .kind = TT_TERM_OPERATOR, .code = TT_CODE_CHOOSE };
	const struct tt_term *node;

	if (parser->nesting == MAX_NESTING)
		return expected(parser, "less nesting");
	parser->nesting++;
	node = parse_binary(parser, 0);
	if (node && accept(parser, "?")) {
		choice.inputs[0] = node;
		choice.inputs[1] = parse_until(parser, ":");
		choice.inputs[2] = choice.inputs[1] ? parse_expression(parser) : NULL;
		node = choice.inputs[2] ? add(parser, choice) : NULL;
	}
	parser->nesting--;
	return node;
}

int tt_syntax_parse(const char *text, struct tt_syntax *syntax, struct tt_error *error)
{
	struct parser parser = { .at = text, .syntax = syntax, .error = error };

	syntax->count = 0;
	syntax->root = parse_expression(&parser);
	skip_spaces(&parser);
	if (syntax->root && *parser.at)
		syntax->root = expected(&parser, "an operator");
	return syntax->root ? 0 : -EINVAL;
}
