/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <stdio.h>

#include "packs/language/expression.h"

static int operand(struct tt_probe *probe, enum tt_operand which, const char *text,
		   struct tt_error *error)
{
	struct tt_syntax syntax = { .definitions = &(tt_definitions){ 0 } };

	return tt_syntax_parse(text, &syntax, error)
		       ?: tt_compile_operand(probe, which, syntax.root, error);
}

static int attachment(struct tt_probe *probe, const char *text, struct tt_error *error)
{
	struct tt_syntax syntax = { .definitions = &(tt_definitions){ 0 } };

	return tt_syntax_parse(text, &syntax, error)
		       ?: tt_compile_attachment(probe, syntax.root, error);
}

static struct tt_probe compile(const char *text)
{
	struct tt_probe probe = { 0 };
	struct tt_error error;

	cr_assert_eq(operand(&probe, TT_OPERAND_ID, text, &error), 0, "%s: %s", text,
		     error.message);
	return probe;
}

/* Argument N is 10 + N, ret is -1 in its low half, and all memory is unreadable. */
static bool evaluate(const char *text, uint64_t *result)
{
	struct tt_probe probe = compile(text);
	struct tt_values values = { 0 };

	for (size_t i = 0; i < probe.fetch_count; i++) {
		const struct tt_fetch *fetch = &probe.fetches[i];

		values.items[i] =
			fetch->base == TT_BASE_RETURN ? 0x7ffffffff : 10 + fetch->argument;
		if (!fetch->loads)
			values.known |= TT_BIT(i);
	}
	return tt_probe_spec_evaluate(&probe.spec, TT_OPERAND_ID, &values, result);
}

static void expect_value(const char *text, int64_t expected)
{
	uint64_t result = 0;

	cr_expect(evaluate(text, &result), "%s is unknown", text);
	cr_expect_eq((int64_t)result, expected, "%s gave %lld", text, (long long)result);
}

static void expect_unknown(const char *text)
{
	uint64_t result;

	cr_expect_not(evaluate(text, &result), "%s is known", text);
}

static void expect_error(int result, const struct tt_error *error, const char *cause)
{
	cr_assert_eq(result, -EINVAL, "no error, where \"%s\" was due", cause);
	cr_expect_not_null(strstr(error->message, cause), "\"%s\" lacks \"%s\"", error->message,
			   cause);
}

static void expect_bad_operand(const char *text, const char *cause)
{
	struct tt_probe probe = { 0 };
	struct tt_error error;

	expect_error(operand(&probe, TT_OPERAND_ID, text, &error), &error, cause);
}

static void expect_bad_attachment(const char *text, const char *cause)
{
	struct tt_probe probe = { 0 };
	struct tt_error error;

	expect_error(attachment(&probe, text, &error), &error, cause);
}

static const char *repeat(const char *head, size_t count, const char *tail)
{
	static char text[512];
	size_t length = 0;

	while (count--)
		length += snprintf(text + length, sizeof(text) - length, "%s", head);
	snprintf(text + length, sizeof(text) - length, "%s", tail);
	return text;
}

Test(expression, numbers_are_decimal_or_hexadecimal)
{
	expect_value("010", 10);
	expect_value("0x1F", 31);
	expect_value("-5", -5);
	expect_value("18446744073709551615", -1);
	expect_value(" \t arg15 ", 25);
}

Test(expression, operators_have_their_precedence)
{
	expect_value("arg0 + arg1 * 2", 32);
	expect_value("(arg0 + arg1) * 2", 42);
	expect_value("arg0 - 3 - 2", 5);
	expect_value("arg0-3", 7);
	expect_value("64 >> 1 + 2", 8);
	expect_value("0xf0 >> 4 & 6", 6);
	expect_value("arg0 & 4 == 0", 1);
	expect_value("1 || 0 && 0", 1);
	expect_value("0 ? 1 : 0 ? 2 : 3", 3);
	expect_value("arg0 == 10 ? arg1 : arg2", 11);
}

Test(expression, comparisons_are_signed_and_shifts_are_not)
{
	expect_value("-1 < 0", 1);
	expect_value("0 < 0", 0);
	expect_value("0 <= 0", 1);
	expect_value("0 <= -1", 0);
	expect_value("0 > -1", 1);
	expect_value("0 > 0", 0);
	expect_value("0 >= 0", 1);
	expect_value("-1 >= 0", 0);
	expect_value("1 != 2", 1);
	expect_value("-1 >> 60", 15);
	expect_value("-1 >> 64", 0);
}

Test(expression, narrowing_drops_the_upper_bits)
{
	expect_value("u8(ret)", UINT8_MAX);
	expect_value("u16(ret)", UINT16_MAX);
	expect_value("u32(ret)", UINT32_MAX);
	expect_value("i8(0x180)", INT8_MIN);
	expect_value("i16(0x17fff)", INT16_MAX);
	expect_value("i32(ret)", -1);
}

Test(expression, an_unknown_value_spreads_unless_it_cannot_matter)
{
	expect_unknown("[arg0] + 1");
	expect_unknown("u8([arg0])");
	expect_unknown("1 && [arg0]");
	expect_unknown("[arg0] || 0");
	expect_unknown("[arg0] ? 1 : 2");
	expect_unknown("0 ? 1 : [arg0]");
	expect_unknown("unreadable * 2");
	expect_value("1 ? 2 : unreadable", 2);
	expect_value("0 && [arg0]", 0);
	expect_value("[arg0] && 0", 0);
	expect_value("[arg0] || 7", 1);
	expect_value("1 ? 2 : [arg0]", 2);
}

Test(expression, absent_operands_and_damaged_steps_have_no_value)
{
	struct tt_probe probe = compile("1 + 2");
	struct tt_values values = { .known = UINT16_MAX };
	uint64_t result;

	cr_expect_not(tt_probe_spec_evaluate(&probe.spec, TT_OPERAND_SIZE, &values, &result));
	probe.spec.codes[1] = TT_CODE_ADD;
	cr_expect_not(tt_probe_spec_evaluate(&probe.spec, TT_OPERAND_ID, &values, &result));
	probe.spec.codes[1] = TT_CODE_VALUE;
	probe.spec.arguments[1] = TT_MAX_VALUES;
	cr_expect_not(tt_probe_spec_evaluate(&probe.spec, TT_OPERAND_ID, &values, &result));
}

Test(expression, a_chain_of_loads_is_one_fetch_whose_last_load_is_narrowed)
{
	struct tt_probe probe = compile("u16([[arg2 + 16 + 8] - 4])");

	cr_assert_eq(probe.fetch_count, 1);
	cr_expect_eq(probe.fetches[0].argument, 2);
	cr_expect_eq(probe.fetches[0].loads, 2);
	cr_expect_eq(probe.fetches[0].offsets[0], 24);
	cr_expect_eq(probe.fetches[0].offsets[1], -4);
	cr_expect_eq(probe.fetches[0].width, 2);
	cr_expect_eq(compile("u16([arg0] + 1)").fetches[0].width, 8);
}

Test(expression, only_ret_and_loads_after_the_call_are_late)
{
	struct tt_probe probe = compile("[arg0] + after([arg0]) + after(arg1) + [ret]");

	cr_assert_eq(probe.fetch_count, 4);
	cr_expect_eq(probe.fetches[0].base, TT_BASE_ARGUMENT);
	cr_expect_eq(probe.fetches[1].base, TT_BASE_KEPT);
	cr_expect_eq(probe.fetches[2].base, TT_BASE_ARGUMENT);
	cr_expect_eq(probe.fetches[3].base, TT_BASE_RETURN);
	cr_expect_eq(probe.spec.late, TT_BIT(1) | TT_BIT(3));
}

Test(expression, operands_share_their_fetches)
{
	struct tt_probe probe = compile("arg0 + arg0");
	struct tt_values values = { .items = { 3, 5 }, .known = 3 };
	uint64_t id, size;

	cr_assert_eq(operand(&probe, TT_OPERAND_SIZE, "arg1 * arg0", NULL), 0);
	cr_expect_eq(probe.fetch_count, 2);
	cr_assert(tt_probe_spec_evaluate(&probe.spec, TT_OPERAND_ID, &values, &id));
	cr_assert(tt_probe_spec_evaluate(&probe.spec, TT_OPERAND_SIZE, &values, &size));
	cr_expect_eq(id, 6);
	cr_expect_eq(size, 15);
}

Test(expression, strings_and_lists_become_the_attachment)
{
	struct tt_probe name = { 0 }, path = { 0 }, list = { 0 };
	struct tt_error error;

	cr_assert_eq(attachment(&name, "str([arg1] + 40)", NULL), 0);
	cr_expect_eq(name.attachment.kind, TT_ATTACH_SHORT_STRING);
	cr_expect_eq(name.attachment.offset, 40);
	cr_expect_eq(name.fetches[name.attachment.pointer].loads, 1);
	cr_assert_eq(attachment(&path, "longstr(arg0)", NULL), 0);
	cr_expect_eq(path.attachment.kind, TT_ATTACH_LONG_STRING);
	cr_assert_eq(attachment(&list, "list(arg0, [arg1])", NULL), 0);
	cr_expect_eq(list.attachment.kind, TT_ATTACH_LIST);
	cr_expect_eq(list.fetches[list.attachment.count].argument, 1);
	cr_expect_eq(list.fetches[list.attachment.count].width, 4);
	expect_error(attachment(&name, "str(arg0)", &error), &error, "only one string");
}

Test(expression, a_mistake_of_syntax_says_what_was_expected_and_where)
{
	expect_bad_operand("", "expected a value such as");
	expect_bad_operand("1 + size", "i32(ret) at \"size\"");
	expect_bad_operand("arg0 / 2", "expected an operator at \"/ 2\"");
	expect_bad_operand("(arg0", "expected \")\" at the end");
	expect_bad_operand("[arg0)", "expected \"]\" at \")\"");
	expect_bad_operand("1 ? 2", "expected \":\"");
	expect_bad_operand("u8 arg0", "expected \"(\"");
	expect_bad_operand("arg16", "arg0 to arg15 at \"arg16\"");
	expect_bad_operand("arg 1", "arg0 to arg15");
	expect_bad_operand("-arg0", "expected a number");
	expect_bad_operand("18446744073709551616", "at most 64 bits");
	expect_bad_attachment("list(arg0)", "expected \",\"");
}

Test(expression, what_no_fetch_can_read_is_refused)
{
	expect_bad_operand("[arg0 + arg1]", "an address must be");
	expect_bad_operand("arg0 + offset_in(get)", "only in a load");
	expect_bad_attachment("str(arg0 + offset_in(get))", "only in a load");
	expect_bad_operand("[arg0 + offset_in(a) + offset_in(b)]", "only one offset_in()");
	expect_bad_operand("[arg0 + offset_in()]", "the name of a function");
	expect_bad_operand("[[[[arg0+offset_in(a)]+offset_in(b)]+offset_in(c)]+offset_in(d)]",
			   "at most 3 functions");
	expect_bad_operand("[4096]", "an address must be");
	expect_bad_operand("[arg0 + 0x1000001]", "at most 16 MiB");
	expect_bad_operand("str(arg0)", "a number is needed");
	expect_bad_attachment("arg0", "expected str(...)");
	expect_bad_attachment("str(ret)", "read at the entry");
	expect_bad_attachment("str(after([arg0]))", "read at the entry");
	expect_bad_attachment("list(arg0, arg1 + 1)", "a list's length");
}

Test(expression, every_limit_is_an_error)
{
	struct tt_probe probe = compile(repeat("1+", 31, "1"));
	struct tt_error error;

	cr_expect_eq(compile("[[[[[arg0]]]]]").fetches[0].loads, 5);
	expect_bad_operand("[[[[[[arg0]]]]]]", "at most 5 loads");
	expect_bad_operand("arg0+arg1+arg2+arg3+arg4+arg5+arg6+arg7+arg8+arg9+arg10+arg11+arg12",
			   "at most 12 values");
	expect_bad_operand(repeat("(", 40, "1"), "less nesting");
	expect_bad_operand(repeat("1+", 64, "1"), "a shorter expression");
	cr_assert_eq(operand(&probe, TT_OPERAND_SIZE, repeat("1+", 31, "1"), NULL), 0);
	expect_error(operand(&probe, TT_OPERAND_OK, "1+1", &error), &error, "too long");
}
