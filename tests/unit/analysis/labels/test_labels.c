/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "../stream.h"

#include <stdio.h>

#include "analysis/labels/ranges.h"
#include "analysis/labels/sums.h"
#include "model/ops/labels.h"

#define BEGIN "'event': 'label_begin', 'name': 'str(arg2)'"

static void open_stream(void)
{
	stream_open_with("{ 'name': 'ranges', 'modules': 'libranges.so', 'probes': ["
			 "{ 'symbol': 'push', " BEGIN ", 'stack': 'arg0' },"
			 "{ 'symbol': 'pop', 'event': 'label_end', 'stack': 'arg0' },"
			 "{ 'symbol': 'start', " BEGIN ", 'id': 'arg0' },"
			 "{ 'symbol': 'open', " BEGIN ", 'id': 'ret', 'ok': 'ret != 1' },"
			 "{ 'symbol': 'stop', 'event': 'label_end', 'id': 'arg0' },"
			 "{ 'symbol': 'echo', " BEGIN ", 'space': 'echo' },"
			 "{ 'symbol': 'echoed', 'event': 'label_end', 'space': 'echo' },"
			 "{ 'symbol': 'init', 'event': 'label_repeat' }] }");
}

TestSuite(labels, .init = open_stream, .fini = stream_close);

static void at(uint64_t time, const char *symbol, uint64_t argument, const char *name)
{
	stream.time = time ? 1000 + time : stream.time;
	hit(symbol, TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, { argument }, .name = name);
}

#define push(time, name) at(time, "push", 0, name)
#define pop(time) at(time, "pop", 0, NULL)
#define start(time, id, name) at(time, "start", id, name)
#define stop(time, id) at(time, "stop", id, NULL)

static const struct tt_label_row *row_of(const struct tt_report *report, const char *name)
{
	tt_vector_each(row, &report->labels)
		if (!strcmp(row->name, name))
			return row;
	cr_assert_fail("no label is called %s", name);
	return NULL;
}

#define expect_row(report, name, ranges, total, self)                \
	do {                                                         \
		cr_assert_eq(row_of(report, name)->count, ranges);   \
		cr_assert_eq(row_of(report, name)->total_ns, total); \
		cr_assert_eq(row_of(report, name)->self_ns, self);   \
	} while (0)

static enum tt_status status_of(const struct tt_report *report)
{
	return report->domains[TT_DOMAIN_LABELS].status;
}

Test(labels, nest_on_each_thread_and_stack)
{
	const struct tt_report *report;

	push(10, "outer");
	push(20, "inner");
	stream.thread = 2;
	pop(25);
	push(26, "elsewhere");
	stream.thread = 1;
	pop(50);
	at(60, "push", 7, "domain");
	pop(100);
	at(130, "pop", 7, NULL);
	report = finish();
	cr_assert_eq(report->labels.count, 3);
	expect_row(report, "outer", 1, 90, 60);
	expect_row(report, "inner", 1, 30, 30);
	expect_row(report, "domain", 1, 70, 70);
	cr_assert_eq(status_of(report), TT_EXACT);
}

Test(labels, overlap_and_change_threads_by_identity)
{
	const struct tt_report *report;

	push(5, "batch");
	start(10, 0x10, "a");
	start(20, 0x20, "b");
	stop(40, 0x10);
	stream.thread = 2;
	stop(70, 0x20);
	stop(75, 0x20);
	stream.thread = 1;
	pop(105);
	report = finish();
	expect_row(report, "a", 1, 30, 30);
	expect_row(report, "b", 1, 50, 50);
	expect_row(report, "batch", 1, 100, 40);
}

Test(labels, an_identity_may_be_returned_and_used_again)
{
	const struct tt_report *report;

	for (uint64_t result = 1; result <= 3; result++) {
		hit("open", TT_HOOK_ENTRY, INNER, .name = "a");
		stream.time = 1000 + 100 * result;
		leave("open", INNER, result == 1 ? 1 : 0x10);
	}
	stop(320, 0x10);
	stop(330, 1);
	report = finish();
	expect_row(report, "a", 1, 20, 20);
	cr_assert_eq(row_of(report, "a")->unfinished, 1);
}

Test(labels, without_identity_only_what_is_certain_is_timed)
{
	const struct tt_report *report;

	start(10, 0, "a");
	start(20, 0, "a");
	stream.thread = 2;
	stop(40, 0);
	stop(80, 0);
	start(100, 0, "a");
	start(110, 0, "b");
	stop(120, 0);
	stop(130, 0);
	start(200, 0, "c");
	stop(205, 0);
	report = finish();
	expect_row(report, "a", 3, 90, 90);
	cr_assert_eq(row_of(report, "a")->timed, 2);
	cr_assert(row_of(report, "b")->count == 1 && !row_of(report, "b")->timed);
	expect_row(report, "c", 1, 5, 5);
	cr_assert_eq(status_of(report), TT_INFERRED);
}

Test(labels, no_range_outlives_a_capture_an_exec_or_a_loss)
{
	const struct tt_report *report;

	push(10, "cut");
	end_capture();
	begin_capture();
	pop(20);
	start(30, 1, "cut");
	exec_process();
	stop(40, 1);
	push(50, "cut");
	stream.losses++;
	pop(60);
	push(70, "whole");
	pop(75);
	report = finish();
	cr_assert_eq(report->labels.count, 1);
	expect_row(report, "whole", 1, 5, 5);
	cr_assert_eq(status_of(report), TT_PARTIAL);
}

Test(labels, a_child_does_not_end_its_parents)
{
	start(10, 1, "a");
	add_process(2, true);
	stop(20, 1);
	end_process();
	stream.process = 1;
	stop(50, 1);
	expect_row(finish(), "a", 1, 40, 40);
}

Test(labels, one_range_told_twice_counts_once)
{
	const struct tt_report *report;

	push(10, "first");
	at(11, "init", 0, NULL);
	push(12, "first");
	push(13, "first");
	pop(20);
	pop(30);
	start(40, 1, "both");
	at(41, "echo", 0, "both");
	at(49, "echoed", 0, NULL);
	stop(50, 1);
	report = finish();
	expect_row(report, "first", 2, 27, 20);
	expect_row(report, "both", 1, 10, 10);
}

Test(labels, leave_ops_as_they_are)
{
	enter_op("op", OUTER);
	push(10, "a");
	pop(20);
	stream.time = 1100;
	leave_op(OUTER);
	cr_assert_eq(op_row(finish(), "op")->self_ns, 100);
}

Test(labels, names_past_the_limit_keep_their_sums)
{
	const uint64_t names = TT_MAX_LABEL_NAMES + 100;
	const struct tt_report *report;
	char name[32] = "(other)";

	for (uint64_t number = 0; number < names; number++) {
		push(0, name);
		pop(0);
		snprintf(name, sizeof(name), "request %d", (int)number);
	}
	push(0, NULL);
	pop(0);
	report = finish();
	cr_assert_eq(report->labels.count, TT_MAX_LABEL_NAMES + 2);
	expect_row(report, "(other)", 100, 100, 100);
	expect_row(report, "(other), as the program calls it", 1, 1, 1);
	cr_assert(row_of(report, "(other)")->placeholder &&
		  row_of(report, "(unknown)")->placeholder);
}

Test(labels, the_oldest_open_ranges_are_given_up)
{
	const struct tt_report *report;

	for (int round = 0; round < 2; round++)
		for (int depth = 0; depth < TT_MAX_OPEN_LABELS + 10; depth++)
			at(0, round ? "pop" : "push", 0, "deep");
	report = finish();
	cr_assert_eq(row_of(report, "deep")->count, TT_MAX_OPEN_LABELS);
	cr_assert_eq(row_of(report, "deep")->unfinished, 10);
	cr_assert_eq(status_of(report), TT_PARTIAL);
}
