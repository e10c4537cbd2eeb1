/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "base/text.h"

static void expect_safe(const char *text, const char *expected)
{
	tt_autofree char *safe = tt_text_safe("%s", text);

	cr_expect_str_eq(safe, expected);
}

Test(text, printable_text_is_kept)
{
	expect_safe("", "");
	expect_safe("caf\u00e9 \u6f22 \U0001f600", "caf\u00e9 \u6f22 \U0001f600");
}

Test(text, controls_are_spelt_out)
{
	expect_safe("\033[2J\r\n\x7f", "\\x1b[2J\\x0d\\x0a\\x7f");
	expect_safe("\xc2\x9b", "\\u009b");
	expect_safe("\xe2\x80\xae-\xe2\x80\xac", "\\u202e-\\u202c");
}

Test(text, malformed_utf8_is_spelt_out)
{
	expect_safe("\x9b", "\\x9b");
	expect_safe("\xc0\xaf", "\\xc0\\xaf");			 /* overlong */
	expect_safe("\xed\xa0\x80", "\\xed\\xa0\\x80");		 /* a surrogate */
	expect_safe("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); /* past the last code */
	expect_safe("x\xe2\x82", "x\\xe2\\x82");		 /* cut short */
}

Test(text, width_counts_columns_and_a_fit_splits_no_character)
{
	const char *text = "\u00e9\u6f22z";

	cr_expect_eq(tt_text_width(text), 4);
	cr_expect_eq(tt_text_fit(text, 0), 0);
	cr_expect_eq(tt_text_fit(text, 2), 2);
	cr_expect_eq(tt_text_fit(text, 3), 5);
	cr_expect_eq(tt_text_fit(text, 9), 6);
}

Test(text, a_line_does_not_break_between_a_figure_and_its_unit)
{
	cr_expect_eq(tt_text_fit_words("it took 8.47 s, or so", 12), strlen("it took"));
	cr_expect_eq(tt_text_fit_words("it took 847 steps", 12), strlen("it took 847"));
	cr_expect_eq(tt_text_fit_words("8.47 MiB", 5), strlen("8.47"));
}
