/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Compares two reports, and keeps the diff and its text until clear(). */
#pragma once

#include <criterion/criterion.h>

#include "../output/sample.h"
#include "output/text/diff.h"
#include "reports.h"

static struct tt_saved_report before, after;
static struct tt_diff diff = { .before = { "old", &before }, .after = { "new", &after } };
static char *text;

static void compare(const char *before_text, const char *after_text)
{
	struct tt_page page = { 0 };
	size_t length;

	before = report_of(before_text);
	after = report_of(after_text);
	cr_assert_eq(tt_diff_make(&diff), 0);
	page.stream = open_memstream(&text, &length);
	tt_diff_write_text(&page, &diff);
	fclose(page.stream);
	expect_tidy(text);
}

static void clear(void)
{
	tt_diff_clear(&diff);
	tt_saved_report_clear(&before);
	tt_saved_report_clear(&after);
	tt_free(&text);
	diff.time = (struct tt_time_change){ 0 };
}
