/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which long waits are stuck, and what a silent process is called. */
#include "../../output/sample.h"
#include "../stream.h"
#include "base/clock.h"
#include "findings/findings.h"

/* With apostrophes for quotation marks. */
static const char driver[] =
	"{ 'name': 'driver', 'modules': 'libdriver.so', 'defaults': { 'ok': 'ret == 0' }, "
	"'probes': ["
	"{ 'symbol': 'launch', 'event': 'enqueue', 'work': 'kernel', 'stream': 'arg0' },"
	"{ 'symbol': 'sync', 'event': 'sync', 'stream': 'arg0' },"
	"{ 'symbol': 'submit', 'event': 'submit', 'handle': 'arg0' },"
	"{ 'symbol': 'running', 'event': 'device_begin', 'handle': 'arg0' },"
	"{ 'symbol': 'done', 'event': 'device_end', 'handle': 'arg0', 'work': 'kernel' }] }";

enum {
	WAITER = 1,
	OTHER,
	DEVICE,
};

static void open_driver(void)
{
	stream_open_with(driver);
}

TestSuite(stuck, .init = open_driver, .fini = stream_close);

static void note(uint32_t thread, const char *symbol, uint64_t item)
{
	stream.thread = thread;
	hit(symbol, TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .arguments = { item });
}

static void launch(uint32_t thread, uint64_t item)
{
	stream.thread = thread;
	enter("launch", MIDDLE, 0x100 * thread);
	note(thread, "submit", item);
	leave("launch", MIDDLE, 0);
}

static void wait_six_seconds(void)
{
	stream.thread = WAITER;
	enter("sync", MIDDLE, 0x100);
	stream.time += 6 * TT_SECOND;
}

static void expect_verdict(size_t findings, bool checked)
{
	const struct tt_report *report = finish();

	cr_expect_eq(report->open_waits.count, 1);
	cr_expect_eq(report->findings.count, findings);
	tt_vector_each(check, &report->checks)
		if (!strcmp(check->kind, "stuck_wait"))
			cr_expect_eq(!*check->unseen, checked, "%s", check->unseen);
}

Test(stuck, a_kernel_that_runs_is_neither_stuck_nor_known_to_end)
{
	launch(OTHER, 1);
	note(DEVICE, "running", 1);
	wait_six_seconds();
	expect_verdict(0, false);
}

Test(stuck, a_queue_that_is_being_worked_off_is_not_stuck)
{
	launch(WAITER, 1);
	launch(WAITER, 2);
	note(DEVICE, "running", 1);
	wait_six_seconds();
	note(DEVICE, "done", 1);
	expect_verdict(0, true);
}

Test(stuck, one_that_has_come_to_a_halt_is)
{
	launch(WAITER, 1);
	launch(WAITER, 2);
	note(DEVICE, "running", 1);
	wait_six_seconds();
	note(DEVICE, "done", 1);
	stream.time += 3 * TT_SECOND;
	expect_verdict(1, true);
}

Test(stuck, later_work_of_another_thread_is_no_excuse)
{
	launch(WAITER, 1);
	wait_six_seconds();
	launch(OTHER, 2);
	note(DEVICE, "running", 2);
	stream.time += 2 * TT_SECOND;
	note(DEVICE, "done", 2);
	launch(OTHER, 3);
	note(DEVICE, "running", 3);
	expect_verdict(1, true);
}

static void stand(uint32_t tid, char state, const char *text)
{
	struct tt_thread_dump_item item = { .process = 1, .tid = tid, .state = state };

	must_put(TT_ITEM_THREAD_DUMP, &item, text);
}

/* Beside a worker that sleeps on a condition, as a pool's do. */
static void expect_silence(char state, const char *text, const char *words)
{
	tt_autofree char *printed = NULL;

	stream.time += 3 * TT_SECOND;
	stand(OTHER, 'S', "worker\nfutex");
	stand(WAITER, state, text);
	cr_assert_eq(tt_report_format(finish(), TT_FORMAT_TEXT, &printed, NULL), 0);
	expect_line(printed, words);
	begin_capture();
}

Test(stuck, a_silent_process_is_called_what_it_is)
{
	expect_silence('S', "main\nepoll_wait", "^Silent .*: it is idle$");
	expect_silence('S', "main\n426", "^Silent .*: it is idle$");
	expect_silence('S', "main\nfutex", "^Silent .*: every thread waits for a lock");
	expect_silence('S', "main\nwrite", "^Silent .*: it is blocked in write$");
	expect_silence('R', "main", "^Silent .*: it is busy in code that has no probes$");
	expect_silence('T', "main", "^Silent .*: it is stopped$");
	stream.thread = WAITER;
	enter_op("mm", OUTER);
	expect_silence('S', "main\nread", "^Silent .*: it is blocked in mm$");
	enter("sync", MIDDLE, 0x100);
	expect_silence('S', "main\npoll", "^Silent .*: it waits for a device$");
}

static void stand_at_lock(uint32_t tid, uint32_t holder)
{
	struct tt_thread_dump_item item = {
		.process = 1, .tid = tid, .state = 'S', .at_lock = true, .holder = holder
	};

	must_put(TT_ITEM_THREAD_DUMP, &item, "worker\nfutex");
}

static void expect_deadlocks(size_t count, const char *words)
{
	const struct tt_report *report;

	stream.time += 3 * TT_SECOND;
	stand(9, 'S', "main\nepoll_wait");
	report = finish();
	cr_assert_eq(report->findings.count, count);
	tt_vector_each(finding, &report->findings) {
		cr_expect_str_eq(finding->kind, "deadlock");
		cr_expect(strstr(finding->message, words), "%s", finding->message);
	}
}

Test(stuck, a_ring_of_holders_is_one_deadlock_whoever_queues_behind_it)
{
	stand_at_lock(1, 3);
	stand_at_lock(2, 3);
	stand_at_lock(3, 4);
	stand_at_lock(4, 2);
	stand(5, 'R', "spinner");
	expect_deadlocks(1, "3 threads of process 101 are deadlocked");
}

Test(stuck, a_thread_can_deadlock_alone)
{
	stand_at_lock(1, 1);
	expect_deadlocks(1, "holds itself");
}

Test(stuck, a_holder_that_waits_for_input_is_no_deadlock)
{
	stand_at_lock(1, 9);
	stand_at_lock(2, 9);
	expect_deadlocks(0, "");
}

Test(stuck, locks_of_unknown_holders_suggest_a_deadlock)
{
	stand_at_lock(1, 0);
	stand_at_lock(2, 0);
	expect_deadlocks(1, "a deadlock, unless");
}

Test(stuck, a_thread_that_runs_may_release_them)
{
	stand_at_lock(1, 0);
	stand_at_lock(2, 0);
	stand(3, 'R', "loader");
	expect_deadlocks(0, "");
}

Test(stuck, no_deadlock_is_ruled_out_before_the_threads_are_read)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	const char *reason = NULL;

	cr_assert_eq(tt_analysis_report(stream.analysis, &report) ?: tt_findings_draw(report), 0);
	tt_vector_each(check, &report->checks)
		reason = strcmp(check->kind, "deadlock") ? reason : check->unseen;
	cr_assert(reason && strstr(reason, "during a capture"));
}
