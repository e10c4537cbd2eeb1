/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which threads that stand still are hung. */
#include "script.h"

#define OP "serve:5 @op"
#define LOCK "serve:8 @lock"

TestSuite(hung, .init = script_open, .fini = stream_close);

Test(hung, in_an_op_while_another_thread_serves)
{
	park(101, 2000, OP, .op = "mm");
	run(102, 2000, OP, .op = "mm");
	expect_finding("hung_thread", 5, "thread 101 (worker) of process 101 hangs in mm");
}

Test(hung, a_long_op_that_computes_is_not)
{
	run(101, 5000, OP, .op = "mm");
	expect_healthy();
}

Test(hung, nor_one_that_waits_while_its_pool_works)
{
	park(101, 3000, OP " @spin", .op = "mm");
	run(102, 3000, "@pool kernel");
	expect_healthy();
}

Test(hung, nor_while_threads_of_an_unknown_pool_work)
{
	park(101, 3000, OP, .op = "mm");
	run(102, 3000, "worker kernel");
	expect_unchecked("hung_thread", "may be doing its work");
}

Test(hung, a_thread_that_works_by_a_timer_is_no_such_pool)
{
	park(101, 3000, OP, .op = "mm");
	repeat(30)
	{
		run(102, 50, "housekeeping");
		doze(102, 50, "housekeeping", .flags = TT_SAMPLE_TIMED);
	}
	expect_finding("hung_thread", 5, "hangs in mm");
}

Test(hung, idle_threads_are_not)
{
	park(101, 3000, "main:1 @poll @lock");
	park(102, 3000, "@pool @spin");
	run(103, 3000, "@pool @spin");
	park(104, 3000, "worker");
	park(106, 3000, "@spin");
	doze(105, 3000, LOCK, .flags = TT_SAMPLE_FUTEX | TT_SAMPLE_TIMED);
	expect_healthy();
}

Test(hung, a_wait_for_a_device_is_left_to_its_own_rule)
{
	spend(101, 3000, OP " @sync", TT_STATE_SYNC, .op = "item");
	expect_healthy();
}

Test(hung, after_a_fork_it_spins_and_then_sleeps_with_no_op)
{
	machine.forked = true;
	run(101, 1000, "serve:5 @spin");
	park(101, 1000, "serve:5 @spin");
	expect_finding("hung_thread", 5, "OpenMP threads that it does not have");
}

Test(hung, a_fork_is_not_blamed_if_the_pool_is_there)
{
	machine.forked = true;
	run(101, 2000, "serve:5 @spin");
	park(102, 2000, "@pool @spin");
	expect_finding("hung_thread", 5, "none of them works");
}

Test(hung, a_crowded_pool_that_is_only_seen_spinning_is_not)
{
	machine.forked = true;
	run(101, 2000, OP " @spin", .op = "mm");
	run(102, 2000, "@pool @spin");
	expect_healthy();
}

Test(hung, on_a_lock_that_its_holder_forgot)
{
	park(101, 2000, LOCK, .holder = 102);
	doze(102, 2000, "listen:30 @poll");
	run(103, 2000, OP, .op = "mm");
	expect_finding("hung_thread", 8, "a lock that thread 102 (worker) holds, at app.py:30");
}

Test(hung, the_thread_that_the_others_queue_behind_is_blamed)
{
	park(101, 2000, LOCK, .holder = 103);
	park(102, 2000, LOCK, .holder = 103);
	doze(103, 2000, "serve:9 @op", .op = "mm");
	expect_finding("hung_thread", 9, "3 threads hang in all");
}

Test(hung, a_lock_around_a_long_call_of_the_model_is_not)
{
	park(101, 3000, LOCK);
	run(102, 3000, "serve:9 @model");
	expect_healthy();
}

Test(hung, nor_a_long_queue_that_moves)
{
	park(101, 3000, LOCK);
	park(102, 2500, LOCK);
	run(102, 500, "reply:20");
	expect_healthy();
}

Test(hung, nor_a_pool_that_takes_turns_to_wait_for_input)
{
	park(101, 3000, LOCK, .holder = 102);
	doze(102, 3000, "serve:9");
	expect_healthy();
}

Test(hung, nor_a_lock_that_is_always_contended_briefly)
{
	repeat(100) park(101, 30, LOCK);
	expect_healthy();
}

Test(hung, a_ring_is_a_deadlock_even_while_others_work)
{
	park(101, 2000, LOCK, .holder = 102);
	park(102, 2000, "serve:12 @lock", .holder = 101);
	run(103, 2000, OP, .op = "mm");
	expect_finding("deadlock", 8, "2 threads of process 101 are deadlocked");
}

Test(hung, samples_alone_rule_out_a_ring)
{
	const char *reason = NULL;
	const struct tt_report *report;

	run(101, 2000, OP, .op = "mm");
	report = script_finish();
	tt_vector_each(check, &report->checks)
		reason = strcmp(check->kind, "deadlock") ? reason : check->unseen;
	cr_expect_str_eq(reason, "");
}

Test(hung, a_loop_that_hangs_is_told_once)
{
	park(101, 2000, "main:1 @loop " LOCK, .turn = 1);
	expect_finding("hung_thread", 8, "for a lock");
}

Test(hung, a_short_window_cannot_tell)
{
	park(101, 1200, OP, .op = "mm");
	expect_unchecked("hung_thread", "too briefly");
}
