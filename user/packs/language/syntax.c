/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/syntax.h"

#include <ctype.h>
#include <stdio.h>

#define MAX_NESTING 32
#define MAX_WRITTEN_OUT 8192 /* bytes of definitions in one expression */
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* A definition that is being written out, and what its parameters stand for. */
struct expansion {
	const struct tt_definition *definition;
	const struct tt_term *arguments[TT_MAX_PARAMETERS];
	const struct expansion *outer;
};

struct parser {
	const char *at;
	struct tt_syntax *syntax;
	struct tt_error *error;
	unsigned int nesting;
	const struct expansion *expansion;
	size_t written_out;
	bool circular;
};

/* Longer spellings come before their prefixes. Unlike in C, & binds tighter than a comparison. */
static const struct binary_operator {
	const char *spelling;
	enum tt_opcode code;
	int precedence, in_c;
} operators[] = {
	{ "||", TT_CODE_OR, 1, 1 },	  { "&&", TT_CODE_AND, 2, 2 },
	{ "==", TT_CODE_EQUAL, 3, 4 },	  { "!=", TT_CODE_UNEQUAL, 3, 4 },
	{ ">>", TT_CODE_SHIFT, 5, 6 },	  { "<=", TT_CODE_AT_MOST, 3, 5 },
	{ ">=", TT_CODE_AT_LEAST, 3, 5 }, { "<", TT_CODE_LESS, 3, 5 },
	{ ">", TT_CODE_MORE, 3, 5 },	  { "&", TT_CODE_MASK, 4, 3 },
	{ "+", TT_CODE_ADD, 6, 7 },	  { "-", TT_CODE_SUBTRACT, 6, 7 },
	{ "*", TT_CODE_MULTIPLY, 7, 8 },
};

static const struct keyword {
	const char *name;
	size_t inputs;
	struct tt_term node;
} keywords[] = {
	{ "u8", 1, { .kind = TT_TERM_OPERATOR, .code = TT_CODE_UNSIGNED, .number = 8 } },
	{ "u16", 1, { .kind = TT_TERM_OPERATOR, .code = TT_CODE_UNSIGNED, .number = 16 } },
	{ "u32", 1, { .kind = TT_TERM_OPERATOR, .code = TT_CODE_UNSIGNED, .number = 32 } },
	{ "i8", 1, { .kind = TT_TERM_OPERATOR, .code = TT_CODE_SIGNED, .number = 8 } },
	{ "i16", 1, { .kind = TT_TERM_OPERATOR, .code = TT_CODE_SIGNED, .number = 16 } },
	{ "i32", 1, { .kind = TT_TERM_OPERATOR, .code = TT_CODE_SIGNED, .number = 32 } },
	{ "after", 1, { .kind = TT_TERM_AFTER } },
	{ "str", 1, { .kind = TT_TERM_STRING } },
	{ "longstr", 1, { .kind = TT_TERM_LONG_STRING } },
	{ "widestr", 1, { .kind = TT_TERM_WIDE_STRING } },
	{ "list", 2, { .kind = TT_TERM_LIST } },
	{ "offset_in", 0, { .kind = TT_TERM_OFFSET } },
	{ "ret", 0, { .kind = TT_TERM_RETURN } },
	/* No probe reads so many values, so this one is never known. */
	{ "unreadable",
	  0,
	  { .kind = TT_TERM_OPERATOR, .code = TT_CODE_VALUE, .number = TT_MAX_VALUES } },
};

/* What a parameter stands for while its definition is only being checked. */
static const struct tt_term placeholder = { .kind = TT_TERM_CONSTANT };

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
	const char *digits = parser->at + strlen("arg");
	unsigned long index = strtoul(digits, &end, 10);

	if (!isdigit((unsigned char)*digits) || index >= TT_MAX_ARGUMENTS)
		return expected(parser, "an argument from arg0 to arg15");
	parser->at = end;
	return add(parser, (struct tt_term){ .kind = TT_TERM_ARGUMENT, .number = (int64_t)index });
}

static bool find_keyword(const char *word, struct keyword *found)
{
	for (enum tt_direction direction = 0; direction < TT_DIRECTION_COUNT; direction++) {
		*found = (struct keyword){ .node = { .kind = TT_TERM_CONSTANT,
						     .number = direction } };
		if (!strcmp(word, tt_direction_name(direction)))
			return true;
	}
	for (size_t i = 0; i < TT_ARRAY_SIZE(keywords); i++) {
		*found = keywords[i];
		if (!strcmp(word, found->name))
			return true;
	}
	return false;
}

static bool is_argument(const char *word)
{
	return !strncmp(word, "arg", 3) && !word[3 + strspn(word + 3, "0123456789")];
}

/* Leaves @word empty, and takes nothing, if no name of a fitting length is next. */
static void take_word(struct parser *parser, char word[TT_MAX_LABEL])
{
	size_t length;

	skip_spaces(parser);
	length = strspn(parser->at, WORD);
	if (length >= TT_MAX_LABEL || isdigit((unsigned char)*parser->at))
		length = 0;
	snprintf(word, TT_MAX_LABEL, "%.*s", (int)length, parser->at);
	parser->at += length;
}

static bool parse_inputs(struct parser *parser, const struct tt_term **inputs, size_t count)
{
	if (count && !accept(parser, "("))
		return expected(parser, "\"(\"");
	for (size_t i = 0; i < count; i++) {
		inputs[i] = parse_until(parser, i + 1 < count ? "," : ")");
		if (!inputs[i])
			return false;
	}
	return true;
}

static const struct tt_term *write_out(struct parser *parser, const struct expansion *expansion)
{
	const struct tt_definition *definition = expansion->definition;
	const struct tt_term *node = NULL;
	const char *resume = parser->at;

	for (const struct expansion *outer = expansion->outer; outer; outer = outer->outer) {
		if (outer->definition != definition)
			continue;
		parser->circular = true;
		tt_error_set(parser->error,
			     "\"%s\" is defined in terms of itself, in the text of \"%s\"; write "
			     "its value there instead",
			     definition->name, expansion->outer->definition->name);
		return NULL;
	}
	/* A few names that each use the next one twice would otherwise take for ever. */
	parser->written_out += strlen(definition->text);
	parser->at = definition->text;
	parser->expansion = expansion;
	if (parser->written_out <= MAX_WRITTEN_OUT)
		node = parse_expression(parser);
	parser->expansion = expansion->outer;
	parser->at = resume;
	/* Each text has passed a shallow parse, so only a limit can fail it here. */
	if (!node && !parser->circular)
		tt_error_set(parser->error,
			     "with \"%s\" written out, this is too long for a probe; use fewer "
			     "names inside names",
			     definition->name);
	return node;
}

static const struct tt_term *parse_use(struct parser *parser, struct tt_definition *definition)
{
	struct expansion expansion = { .definition = definition, .outer = parser->expansion };

	if (!parse_inputs(parser, expansion.arguments, definition->parameter_count)) {
		tt_error_prefix(parser->error, "\"%s\" is defined as \"%s\"", definition->name,
				definition->key);
		return NULL;
	}
	definition->used = true;
	return parser->syntax->shallow ? &placeholder : write_out(parser, &expansion);
}

static const struct tt_term *parse_offset(struct parser *parser)
{
	struct tt_term node = { .kind = TT_TERM_OFFSET };

	if (!accept(parser, "("))
		return expected(parser, "\"(\"");
	skip_spaces(parser);
	node.text = parser->at;
	node.number = (int64_t)strspn(parser->at, WORD ":*.");
	if (!node.number)
		return expected(parser, "the name of a function");
	parser->at += node.number;
	return accept(parser, ")") ? add(parser, node) : expected(parser, "\")\"");
}

static const struct tt_term *parse_word(struct parser *parser)
{
	const struct expansion *inside = parser->expansion;
	const tt_definitions *definitions = parser->syntax->definitions;
	struct tt_definition *definition;
	const char *start = parser->at;
	char word[TT_MAX_LABEL];
	struct keyword keyword;

	take_word(parser, word);
	if (find_keyword(word, &keyword) && keyword.node.kind == TT_TERM_OFFSET)
		return parse_offset(parser);
	if (find_keyword(word, &keyword))
		return parse_inputs(parser, keyword.node.inputs, keyword.inputs)
			       ? add(parser, keyword.node)
			       : NULL;
	for (size_t i = 0; inside && i < inside->definition->parameter_count; i++)
		if (!strcmp(word, inside->definition->parameters[i]))
			return inside->arguments[i] ?: &placeholder;
	definition = tt_definition_find(definitions, word);
	if (definition)
		return parse_use(parser, definition);
	parser->at = start;
	/* It is no keyword, so that a pack may still define the name. */
	if (!strcmp(word, "index") && accept(parser, word))
		return add(parser, (struct tt_term){ .kind = TT_TERM_INDEX });
	if (is_argument(word))
		return parse_argument(parser);
	if (!*word || !definitions->count)
		return expected(parser, "a value such as arg0, ret, 8, [arg0+8] or i32(ret)");
	tt_error_set(parser->error, "unknown name \"%s\"; correct it, or add it to \"define\"",
		     word);
	return NULL;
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
	return parse_word(parser);
}

static const struct binary_operator *next_operator(struct parser *parser)
{
	skip_spaces(parser);
	for (size_t i = 0; i < TT_ARRAY_SIZE(operators); i++)
		if (!strncmp(parser->at, operators[i].spelling, strlen(operators[i].spelling)))
			return &operators[i];
	return NULL;
}

/* An operand of @outer runs from @start to here, and @inner is its last operator, if any. */
static void compare_with_c(struct parser *parser, const char *start,
			   const struct binary_operator *inner, const struct binary_operator *outer)
{
	struct tt_syntax *syntax = parser->syntax;
	const char *end = parser->at;

	if (!inner || inner->in_c >= outer->in_c ||
	    syntax->unlike_c_count == TT_ARRAY_SIZE(syntax->unlike_c))
		return;
	while (isspace((unsigned char)end[-1]))
		end--;
	syntax->unlike_c[syntax->unlike_c_count].start = start;
	syntax->unlike_c[syntax->unlike_c_count++].end = end;
}

static const struct tt_term *parse_binary(struct parser *parser,
					  const struct binary_operator *outer)
{
	const struct binary_operator *next, *last = NULL;
	const struct tt_term *left;
	const char *start;

	skip_spaces(parser);
	start = parser->at;
	left = parse_term(parser);
	while (left && (next = next_operator(parser)) &&
	       (!outer || next->precedence > outer->precedence)) {
		struct tt_term node = { .kind = TT_TERM_OPERATOR,
					.code = next->code,
					.inputs = { left } };

		compare_with_c(parser, start, last, next);
		last = next;
		parser->at += strlen(next->spelling);
		node.inputs[1] = parse_binary(parser, next);
		left = node.inputs[1] ? add(parser, node) : NULL;
	}
	if (left && outer)
		compare_with_c(parser, start, last, outer);
	return left;
}

static const struct tt_term *parse_expression(struct parser *parser)
{
	struct tt_term choice = { .kind = TT_TERM_OPERATOR, .code = TT_CODE_CHOOSE };
	const struct tt_term *node;

	if (parser->nesting == MAX_NESTING)
		return expected(parser, "less nesting");
	parser->nesting++;
	node = parse_binary(parser, NULL);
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
	struct expansion own = { .definition = syntax->definition };
	struct parser parser = { .at = text, .syntax = syntax, .error = error };

	parser.expansion = own.definition ? &own : NULL;
	syntax->root = parse_expression(&parser);
	skip_spaces(&parser);
	if (syntax->root && *parser.at)
		syntax->root = expected(&parser, "an operator");
	return syntax->root ? 0 : -EINVAL;
}

struct tt_definition *tt_definition_find(const tt_definitions *definitions, const char *name)
{
	tt_vector_each(definition, definitions)
		if (!strcmp(definition->name, name))
			return definition;
	return NULL;
}

int tt_definition_parse(const char *text, struct tt_definition *definition, struct tt_error *error)
{
	struct parser parser = { .at = text };
	char *word = definition->name;
	struct keyword keyword;

	for (;;) {
		take_word(&parser, word);
		if (is_argument(word) || find_keyword(word, &keyword))
			return tt_fail(error, -EINVAL,
				       "\"%s\" is a word of the language; choose another name",
				       word);
		for (size_t i = 1; i < definition->parameter_count; i++)
			if (!strcmp(word, definition->parameters[i - 1]))
				return tt_fail(error, -EINVAL, "two parameters are named \"%s\"",
					       word);
		if (!*word || definition->parameter_count == TT_MAX_PARAMETERS ||
		    !accept(&parser, word == definition->name ? "(" : ","))
			break;
		word = definition->parameters[definition->parameter_count++];
	}
	if (*word && (word == definition->name || accept(&parser, ")")) && !*parser.at)
		return 0;
	return tt_fail(error, -EINVAL,
		       "write a name as offset or as size(a, b), with up to %d parameters, each "
		       "word of up to %d letters, digits and underscores",
		       TT_MAX_PARAMETERS, TT_MAX_LABEL - 1);
}
