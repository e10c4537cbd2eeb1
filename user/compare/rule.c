/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/rule.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define DIGITS "0123456789"
#define OPERATOR_SIGNS "<>=!"

/* What editors and web pages put in place of plain signs. No replacement is the longer. */
static const struct {
	uint32_t first, last;
	const char *plain;
} lookalikes[] = {
	{ '\t', '\r', " " },	  { 0x00a0, 0x00a0, " " },  { 0x00b5, 0x00b5, "u" },
	{ 0x03bc, 0x03bc, "u" },  { 0x2000, 0x200a, " " },  { 0x200b, 0x200f, "" },
	{ 0x2010, 0x2014, "-" },  { 0x2018, 0x2019, "'" },  { 0x201c, 0x201d, "\"" },
	{ 0x202f, 0x202f, " " },  { 0x2212, 0x2212, "-" },  { 0x2260, 0x2260, "!=" },
	{ 0x2264, 0x2264, "<=" }, { 0x2265, 0x2265, ">=" }, { 0xfeff, 0xfeff, "" },
};

static const struct {
	const char *text;
	unsigned int orders;
} operators[] = {
	{ ">", TT_GREATER }, { ">=", TT_GREATER | TT_EQUAL },
	{ "<", TT_LESS },    { "<=", TT_LESS | TT_EQUAL },
	{ "==", TT_EQUAL },  { "!=", TT_LESS | TT_GREATER },
};

static const char *plain_for(uint32_t code)
{
	for (size_t index = 0; index < TT_ARRAY_SIZE(lookalikes); index++)
		if (code >= lookalikes[index].first && code <= lookalikes[index].last)
			return lookalikes[index].plain;
	return NULL;
}

/* A name in brackets is the target's, and stays as it is. */
static int make_plain(const char *text, char *out, struct tt_error *error)
{
	const char *open = strchr(text, '['), *close = strrchr(text, ']');

	while (*text) {
		const char *start = text;
		uint32_t code = tt_text_next(&text);
		bool in_name = open && close && start > open && start < close;
		const char *plain = in_name ? NULL : plain_for(code);

		if (code == TT_NOT_UTF8)
			return tt_fail(error, -EINVAL, "it is not UTF-8 text");
		if (!plain && !in_name && (code < ' ' || code > '~'))
			return tt_fail(error, -EINVAL,
				       "it has the character U+%04X; type it again in ASCII", code);
		out = plain ? stpcpy(out, plain) : mempcpy(out, start, text - start);
	}
	*out = '\0';
	return 0;
}

static int parse_operator(struct tt_rule *rule, const char *text, size_t length,
			  struct tt_error *error)
{
	for (size_t index = 0; index < TT_ARRAY_SIZE(operators); index++) {
		if (strlen(operators[index].text) == length &&
		    !strncmp(operators[index].text, text, length)) {
			rule->orders = operators[index].orders;
			return 0;
		}
	}
	if (!length)
		return tt_fail(error, -EINVAL,
			       "it has no operator; put the rule in quotes, or the shell takes > "
			       "and < for redirections");
	return tt_fail(error, -EINVAL,
		       "unknown operator '%.*s'; use one of > >= < <= == !=", (int)length, text);
}

static int parse_verdict(struct tt_rule *rule, const char *text, struct tt_error *error)
{
	bool equality = rule->orders == TT_EQUAL || rule->orders == (TT_LESS | TT_GREATER);

	rule->value = !strcasecmp(text, "true") || !strcmp(text, "1");
	if (equality && (rule->value != 0 || !strcasecmp(text, "false") || !strcmp(text, "0")))
		return 0;
	return tt_fail(error, -EINVAL, "%s is true or false; write %s==false",
		       rule->selector.figure.path, rule->selector.figure.path);
}

/* By hand, since strtod() takes "inf" and "0x10", and heeds the locale. */
static int parse_count(const char *text, double *count, struct tt_error *error)
{
	double digits = 0, scale = 1;
	const char *point = strchr(text, '.');

	if (strchr(text, ','))
		return tt_fail(error, -EINVAL, "'%s' has a comma; write 1000, or 1.5", text);
	if (text[strspn(text, DIGITS ".")] || point != strrchr(text, '.') || !strpbrk(text, DIGITS))
		return tt_fail(error, -EINVAL, "'%s' is not a count; write a number without a unit",
			       text);
	for (const char *at = text; *at; at++) {
		if (at == point)
			continue;
		digits = digits * 10 + (*at - '0');
		scale *= point && at > point ? 10 : 1;
	}
	*count = digits / scale;
	return *count <= 0x1p64 ? 0 : tt_fail(error, -ERANGE, "the number is too large");
}

static int parse_amount(enum tt_unit unit, const char *text, double *value, struct tt_error *error)
{
	uint64_t amount = 0;
	int result;

	/* A bare number is in the unit that the field's name gives: nanoseconds, not seconds. */
	if (unit == TT_UNIT_COUNT || !text[strspn(text, DIGITS)])
		return parse_count(text, value, error);
	if (!text[strspn(text, DIGITS ".")])
		return tt_fail(error, -EINVAL, "'%s' needs a unit, such as %s", text,
			       unit == TT_UNIT_TIME ? "ms or s" : "MiB");
	result = unit == TT_UNIT_TIME ? tt_parse_duration(text, &amount, error)
				      : tt_parse_size(text, &amount, error);
	*value = amount;
	return result;
}

static int parse_value(struct tt_rule *rule, char *text, bool changes, struct tt_error *error)
{
	enum tt_unit unit = rule->selector.figure.field->unit;
	bool negative = *text == '-', has_sign = negative || *text == '+';
	bool relative = strchr(text, '%');
	int result;

	if (strpbrk(text, OPERATOR_SIGNS))
		return tt_fail(error, -EINVAL,
			       "it has more than one operator; give each rule its own --fail-on");
	if (unit == TT_UNIT_VERDICT)
		return parse_verdict(rule, text, error);
	text = tt_trim(text + has_sign);
	if (!*text)
		return tt_fail(error, -EINVAL, "a value is missing after the operator");
	if ((has_sign || relative) && !changes)
		return tt_fail(
			error, -EINVAL,
			"a sign or a percentage makes it a change, which only diff can judge");
	if (relative && !has_sign)
		return tt_fail(error, -EINVAL, "a change needs a sign: +%s or -%s", text, text);

	if (has_sign)
		rule->kind = relative ? TT_RULE_RELATIVE : TT_RULE_DIFFERENCE;
	result = relative ? tt_parse_percentage(text, &rule->value, error)
			  : parse_amount(unit, text, &rule->value, error);
	if (negative)
		rule->value = -rule->value;
	return result;
}

static int parse(struct tt_rule *rule, const char *text, bool changes, struct tt_error *error)
{
	char *field, *sign;
	size_t length;
	int result;

	*rule = (struct tt_rule){ .text = strdup(text), .pieces = strdup(text) };
	if (!rule->text || !rule->pieces)
		return tt_out_of_memory(error);
	result = make_plain(text, rule->pieces, error);
	if (result)
		return result;
	field = tt_trim(rule->pieces);
	memcpy(rule->text, field, strlen(field) + 1);

	sign = strrchr(field, ']') ?: field;
	sign += strcspn(sign, OPERATOR_SIGNS);
	length = strspn(sign, OPERATOR_SIGNS);
	if (sign == field)
		return tt_fail(error, -EINVAL,
			       "it names no field; write one like total_host_syncs>100");
	result = parse_operator(rule, sign, length, error);
	if (result)
		return result;
	*sign = '\0';
	return tt_selector_parse(&rule->selector, field, error)
		       ?: parse_value(rule, tt_trim(sign + length), changes, error);
}

int tt_rule_parse(struct tt_rule *rule, const char *text, bool changes, struct tt_error *error)
{
	int result = parse(rule, text, changes, error);

	if (result)
		tt_rule_clear(rule);
	return result;
}

void tt_rule_clear(struct tt_rule *rule)
{
	tt_free(&rule->text);
	tt_free(&rule->pieces);
}
