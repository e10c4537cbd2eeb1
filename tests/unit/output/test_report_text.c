/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <pty.h>

#include "output/text/report.h"
#include "sample.h"

static struct tt_report *report;
static char *text;

static void render(bool colour)
{
	size_t size;
	struct tt_page page = { .stream = open_memstream(&text, &size), .colour = colour };

	tt_report_write_text(&page, report);
	fclose(page.stream);
	cr_assert_not(page.out_of_memory);
}

static void release(void)
{
	tt_report_free(&report);
	tt_free(&text);
}

TestSuite(report_text, .fini = release);

Test(report_text, shows_every_field_under_its_name)
{
	report = sample_report("softmax");
	render(false);
	expect_tidy(text);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		expect_line(text, tt_fields[field].name);
	expect_line(text, "^  total_allocations +48,211 ");
	expect_line(text, "^  total_op_self_ns +4.00 s\\* ");
	expect_line(text, "^  total_segment_frees +310~$");
	expect_line(text, "^  total_kernel_ns +n/a ");
	expect_line(text, "^  live_at_end_bytes +1.50 MiB +64.0 MiB$");
	expect_line(text, "^  alloc_free_balanced +false$");
	expect_line(text, "^  segment_alloc_free_balanced +true$");
}

Test(report_text, shows_every_section)
{
	report = sample_report("softmax");
	render(false);
	expect_line(text, "^Window +5.00 s, 250,000 events, 12 lost$");
	expect_line(text, "^Overhead +about 125 ms .*2.5%");
	expect_line(text, "^Process +softmax \\(pid 7\\) with toy; exited$");
	expect_line(text, "^Command +exited with status 3$");
	expect_line(text, "^  op +count +self +of all ops +total ");
	expect_line(text, "^  matmul +1,440 +3.00 s +75.0% +3.10 s +1.20 ms +9.80 ms +mostly$");
	expect_line(text, "^  \\(outside any op\\) +segment +2 +64.0 MiB +<= 63.0 MiB +4.00 s$");
	expect_line(text, "^ +freed again +at 2.00 s by thread 9, outside any op$");
	expect_line(text, "^  request +3 +16.0 EiB$");
	expect_line(text, "^  blind +pid 7, at 1.00 s for 40.0 ms: softmax$");
}

Test(report_text, gives_a_shared_reason_once)
{
	const char *first;

	report = sample_report("softmax");
	render(false);
	first = strstr(text, "no device is traced");
	cr_assert_not_null(first);
	cr_expect_null(strstr(first + 1, "no device is traced"));
	expect_line(first, "total_kernel_ns, total_memcpy_ns, total_enqueue_begins");
}

Test(report_text, an_unavailable_pairing_shows_neither_zeros_nor_a_verdict)
{
	report = sample_report("softmax");
	report->coverage[TT_FIELD_SEGMENT_PAIRING].status = TT_UNAVAILABLE;
	report->coverage[TT_FIELD_SEGMENT_BALANCED].status = TT_UNAVAILABLE;
	render(false);
	expect_line(text, "^  double_frees +1 +n/a$");
	expect_line(text, "^  segment_alloc_free_balanced +n/a$");
}

Test(report_text, long_and_hostile_names_keep_to_the_page)
{
	char name[2048], *end = stpcpy(name, "\033]0;title\a\r\n\xc2\x9b\xff%n");

	for (int count = 0; count < 300; count++)
		end = stpcpy(end, "\u6f22");
	stpcpy(end, "_tail");
	report = sample_report(name);
	render(false);
	expect_tidy(text);
	expect_line(text, "^  \\\\x1b.*\\.\\.\\..*_tail$");
	expect_line(text, "^ +360 ");
}

Test(report_text, leaves_out_empty_sections)
{
	report = calloc(1, sizeof(*report));
	render(true);
	expect_line(text, "^\033\\[1mSummary\033\\[0m$");
	cr_expect_null(strstr(text, "Top ops"));
	cr_expect_null(strstr(text, "could not be seen"));
}

Test(report_text, colour_needs_a_terminal_and_consent)
{
	FILE *terminal, *file = tmpfile();
	int master, slave;

	cr_assert_eq(openpty(&master, &slave, NULL, NULL, NULL), 0);
	terminal = fdopen(slave, "w");
	setenv("TERM", "xterm", 1);
	unsetenv("NO_COLOR");
	cr_expect(tt_page_on(terminal).colour);
	cr_expect_not(tt_page_on(file).colour);
	setenv("NO_COLOR", "1", 1);
	cr_expect_not(tt_page_on(terminal).colour);
	fclose(terminal);
	fclose(file);
	close(master);
}

Test(report_text, names_the_memory_once_there_is_more_than_the_hosts)
{
	report = sample_report("softmax");
	sample_add_device_memory(report);
	render(false);
	expect_tidy(text);
	expect_line(text, "^  device 1 +request +5 +3 +5.00 MiB +4.00 MiB +2.00 MiB$");
	expect_line(text, "^  device 1 +2.00 MiB +4.00 MiB +n/a +n/a$");
	expect_line(text, "^  \\(outside any op\\) +segment +pinned +2 +64.0 MiB ");
	expect_line(text, "\\(request tier, device 1, pid 7\\)$");
	expect_line(text, "^  request +device 1 +3 +16.0 EiB$");
}

Test(report_text, merges_the_gaps_that_share_a_file_and_a_cause)
{
	static const struct tt_gap_row gaps[] = {
		{ 7, "set in a.so: it jumps", 0 },	  { 7, "get in b.so: it jumps", 0 },
		{ 7, "get in a.so: it jumps", 0 },	  { 8, "get in a.so: it jumps", 0 },
		{ 7, "the function f was not found", 0 },
	};

	report = calloc(1, sizeof(*report));
	for (size_t index = 0; index < TT_ARRAY_SIZE(gaps); index++)
		cr_assert_eq(tt_vector_push(&report->gaps, gaps[index]), 0);
	render(false);
	expect_line(text, "^  unprobed +set \\(and 1 more\\) in a.so: it jumps$");
	expect_line(text, "^  unprobed +get in b.so: it jumps$");
	expect_line(text, "^  unprobed +the function f was not found$");
	cr_expect_null(strstr(text, "get in a.so"));
}
