/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gaps at the edges of the watch on a process. */
#include "../../output/sample.h"
#include "../stream.h"
#include "base/clock.h"

TestSuite(stalls, .init = stream_open, .fini = stream_close);

static void at(uint64_t seconds)
{
	stream.time = seconds * TT_SECOND;
}

static void work(void)
{
	enter_op("mm", OUTER);
	leave_op(OUTER);
}

struct gap {
	enum tt_edge edge;
	uint64_t from, to; /* in whole seconds */
};

static void check_gaps(const struct gap *gaps, size_t count)
{
	const struct tt_report *report = finish();

	cr_assert_eq(report->stalls.count, count);
	for (size_t index = 0; index < count; index++) {
		const struct tt_stall_row *row = &report->stalls.items[index];

		cr_expect_eq(row->kind, TT_STALL_GAP);
		cr_expect_eq(row->edge, gaps[index].edge);
		cr_expect_eq(row->start_ns / TT_SECOND, gaps[index].from);
		cr_expect_eq(row->end_ns / TT_SECOND, gaps[index].to);
	}
}

#define expect_gaps(...) \
	check_gaps((struct gap[]){ __VA_ARGS__ }, TT_ARRAY_SIZE(((struct gap[]){ __VA_ARGS__ })))

Test(stalls, gaps_run_from_the_start_and_to_the_end)
{
	at(3);
	work();
	at(5);
	work();
	at(30);
	expect_gaps({ TT_EDGE_END, 5, 30 }, { TT_EDGE_START, 0, 3 }, { TT_EDGE_NONE, 3, 5 });
	cr_expect_eq(finish()->findings.count, 0);
}

Test(stalls, each_capture_has_its_own)
{
	at(4);
	end_capture();
	at(10);
	begin_capture();
	at(12);
	work();
	expect_gaps({ TT_EDGE_BOTH, 0, 4 }, { TT_EDGE_START, 10, 12 });
}

Test(stalls, a_process_without_spans_works_until_its_last_call)
{
	at(5);
	allocate(0x1000, 64);
	at(9);
	expect_gaps({ TT_EDGE_END, 5, 9 });
}

Test(stalls, a_gap_ends_with_its_process)
{
	struct tt_record record = { .kind = TT_RECORD_EXIT, .process = 1, .time = 7 * TT_SECOND };

	work();
	must_put(TT_ITEM_RECORD, &record, NULL);
	end_process();
	at(30);
	expect_gaps({ TT_EDGE_EXIT, 0, 7 });
}

Test(stalls, a_thread_that_may_have_ended_leaves_none)
{
	work();
	stream.thread++;
	at(9);
	work();
	check_gaps(NULL, 0);
}

Test(stalls, a_span_that_crosses_an_edge_is_no_gap)
{
	at(6);
	leave_op(OUTER);
	enter_op("mm", OUTER);
	at(12);
	check_gaps(NULL, 0);
}

Test(stalls, nor_is_time_in_which_events_were_lost)
{
	at(5);
	stream.losses++;
	work();
	at(10);
	stream.losses++;
	check_gaps(NULL, 0);
}

Test(stalls, a_late_process_is_watched_once_it_is_probed)
{
	enter_op("mm", OUTER);
	add_process(2, false);
	add_process(3, true);
	add_process(4, true);
	blind(5 * TT_SECOND, 6 * TT_SECOND, TT_FIELD_WALLCLOCK);
	at(10);
	expect_gaps({ TT_EDGE_BOTH, 6, 10 });
	cr_expect_eq(finish()->stalls.items[0].pid, PID_OF(4));
}

Test(stalls, many_with_a_cause_do_not_hide_the_last_gap)
{
	tt_cleanup(tt_report_free) struct tt_report *report = sample_report("op");
	struct tt_stall_row row = { .edge = TT_EDGE_END, .end_ns = 25 * TT_SECOND, .name = "" };
	tt_autofree char *text = NULL;

	cr_assert_eq(tt_vector_push(&report->stalls, row), 0);
	row = (struct tt_stall_row){ .cause = TT_CAUSE_PAUSE, .end_ns = TT_SECOND, .name = "" };
	for (int count = 0; count < 20; count++)
		cr_assert_eq(tt_vector_push(&report->stalls, row), 0);
	cr_assert_eq(tt_report_format(report, TT_FORMAT_TEXT, &text, NULL), 0);
	expect_line(text, "^  unknown +gap to the end .* 25.0 s ");
}
