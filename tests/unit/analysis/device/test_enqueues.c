/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which enqueue an observer is told that a collector's run goes back to. */
#include "analysis/device/enqueues.h"

#include "../stream.h"
#include "analysis/observer.h"
#include "base/clock.h"

/* With apostrophes for quotation marks. */
/* clang-format off */
static const char driver[] =
	"{ 'name': 'driver', 'modules': 'libdriver.so', 'defaults': { 'ok': 'ret == 0' }, 'probes': ["
	"{ 'symbol': 'launch', 'event': 'enqueue', 'work': 'kernel', 'stream': 'arg0' },"
	"{ 'symbol': 'begin', 'event': 'graph_begin', 'stream': 'arg0' },"
	"{ 'symbol': 'state', 'event': 'collector', 'state': 'arg0', 'size': 'arg1' },"
	"{ 'symbol': 'ran', 'event': 'device_span', 'work': 'kernel', 'start': 'arg0', 'end': 'arg0',"
	"  'enqueued': 'arg1', 'stack': 'arg2' }] }";
/* clang-format on */

enum {
	STREAM = 0x100,
	FIRST_STACK = 0x100000,
	SECOND_STACK = 0x200000,
	DEPTH = 0x400,
};

static struct tt_span last_run;

static int put_span(void *context, const struct tt_span *span)
{
	(void)context;
	if (span->kind == TT_SPAN_DEVICE)
		last_run = *span;
	return 0;
}

static void open_driver(void)
{
	static const struct tt_observer observer = { .span = put_span };

	stream_open_with(driver);
	tt_analysis_observe(stream.analysis, &observer);
	stream.time = 100 * TT_SECOND;
}

TestSuite(enqueues, .init = open_driver, .fini = stream_close);

#define tell(symbol, ...) \
	hit(symbol, TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .arguments = { __VA_ARGS__ })

static void start_collector(uint64_t clock_offset)
{
	tell("state", TT_COLLECTOR_RUNNING, stream.time + clock_offset);
}

/* Returns a time inside the call. */
static uint64_t enter_launch(uint64_t frame)
{
	enter("launch", frame, STREAM);
	return stream.time++;
}

static uint64_t launch(uint64_t frame)
{
	uint64_t inside = enter_launch(frame);

	leave("launch", frame, 0);
	return inside;
}

/* Returns the thread that the run is tied to, or 0. */
static uint32_t run(uint64_t inside, uint64_t frame)
{
	uint64_t now = stream.time;

	tell("ran", now, inside, frame - DEPTH);
	cr_assert_eq(last_run.start, now);
	cr_assert_eq(!last_run.enqueued_at, !last_run.tid);
	return last_run.tid;
}

Test(enqueues, of_calls_that_overlap_the_stack_tells_which)
{
	uint64_t inside;

	start_collector(0);
	enter_launch(FIRST_STACK);
	stream.thread = 2;
	inside = launch(SECOND_STACK);
	stream.thread = 1;
	leave("launch", FIRST_STACK, 0);
	cr_expect_eq(run(inside, FIRST_STACK), 1);
	cr_expect_eq(last_run.enqueued_at, inside - 3);
	cr_expect_eq(run(inside, SECOND_STACK), 2);
	cr_expect_eq(last_run.enqueued_at, inside - 1);
	cr_expect_eq(run(inside, (FIRST_STACK + SECOND_STACK) / 2), 0);
}

Test(enqueues, no_neighbour_stands_in_for_a_call_that_was_lost_or_is_still_open)
{
	uint64_t before, lost, open;

	start_collector(0);
	before = launch(FIRST_STACK);
	lost = enter_launch(FIRST_STACK);
	stream.losses += 2;
	leave("launch", FIRST_STACK, 0);
	open = enter_launch(FIRST_STACK);
	cr_expect_eq(run(open, FIRST_STACK), 0);
	cr_expect_eq(run(lost, FIRST_STACK), 0);
	cr_expect_eq(run(before, FIRST_STACK), 1);
}

Test(enqueues, a_call_that_went_into_a_graph_has_no_run)
{
	start_collector(0);
	call("begin", STREAM, 0, 0);
	cr_expect_eq(run(launch(FIRST_STACK), FIRST_STACK), 0);
}

Test(enqueues, another_clock_ties_nothing)
{
	start_collector(-TT_SECOND);
	cr_expect_eq(run(launch(FIRST_STACK), FIRST_STACK), 0);
}

Test(enqueues, the_oldest_are_forgotten)
{
	tt_enqueues enqueues = { 0 };
	uint64_t time = 0;

	for (size_t i = 0; i <= TT_MAX_ENQUEUES; i++, time += 10) {
		struct tt_enqueue enqueue = { .start = time, .end = time + 5, .frame = INNER };

		cr_assert_eq(tt_enqueues_add(&enqueues, enqueue), 0);
	}
	cr_expect_leq(enqueues.count, TT_MAX_ENQUEUES);
	cr_expect_null(tt_enqueues_find(&enqueues, 1, INNER));
	cr_expect_eq(tt_enqueues_find(&enqueues, time - 19, INNER)->start, time - 20);
	tt_vector_clear(&enqueues);
}
