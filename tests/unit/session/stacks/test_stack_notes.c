/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "session/stacks/frame_table.h"

static struct tt_analysis *analysis;
static struct tt_sink sink;
static struct tt_warnings warnings;
static struct tt_frame_table table = { .sink = &sink, .warnings = &warnings };

static void set_up(void)
{
	cr_assert_eq(tt_analysis_new(&analysis), 0);
	sink = tt_analysis_sink(analysis);
}

static void tear_down(void)
{
	tt_frame_table_clear(&table);
	tt_analysis_free(&analysis);
}

TestSuite(stack_notes, .init = set_up, .fini = tear_down);

static uint32_t intern(const char *function, uint32_t line)
{
	struct tt_named_frame frame = { function, "file.py", .line = line };
	uint32_t stack = 0;

	return tt_frame_table_intern(&table, &frame, 1, &stack) ? 0 : stack;
}

static void expect_note(const char *part)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;

	cr_assert_eq(tt_analysis_report(analysis, &report), 0);
	cr_assert_eq(report->stack_notes.count, 1);
	cr_expect(strstr(report->stack_notes.items[0], part), "%s", report->stack_notes.items[0]);
}

Test(stack_notes, too_many_stacks)
{
	uint32_t kept = 0;

	for (uint32_t line = 0; line < 524288 + 2; line++)
		kept += !!intern("main", line);
	cr_expect_eq(kept, 524288);
	expect_note("too many different stacks");
}

Test(stack_notes, too_many_functions)
{
	uint32_t kept = 0;
	char name[16];

	for (int number = 0; number < 65536 + 2; number++) {
		snprintf(name, sizeof(name), "f%d", number);
		kept += !!intern(name, 1);
	}
	cr_expect_eq(kept, 65536);
	expect_note("too many different functions");
}
