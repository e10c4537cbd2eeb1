/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which waits in a collective are hangs. */
#include "script.h"

#define KIND "skipped_collective"
#define WAIT "handle:5 @collective @sync"
#define IDLE "follow:9 @poll"

static void open_job(uint32_t ranks, uint32_t ms)
{
	for (uint32_t rank = 1; rank <= ranks; rank++)
		doze(100 * rank + 50, ms, "@rank @poll");
	for (uint32_t rank = 1; rank <= ranks; rank++)
		for (uint32_t peer = 1; peer <= ranks; peer++)
			must_put(TT_ITEM_PEER, (&(struct tt_peer_item){ rank, peer }), NULL);
}

TestSuite(skipped, .init = script_open, .fini = stream_close);

Test(skipped, by_an_idle_rank_is_told_once_for_the_job)
{
	open_job(3, 2000);
	park(101, 2000, WAIT);
	park(201, 2000, WAIT);
	doze(301, 2000, IDLE);
	expect_finding(KIND, 5, "process 103 has not entered it: it waits at app.py:9");
}

Test(skipped, also_if_the_signal_that_ends_the_window_wakes_the_ranks)
{
	open_job(2, 2000);
	park(101, 2000, WAIT);
	run(101, 10, WAIT);
	doze(201, 2000, IDLE);
	run(201, 10, "main:2");
	expect_finding(KIND, 5, "it waits at app.py:9");
}

Test(skipped, a_thread_that_queues_behind_the_wait_is_no_second_finding)
{
	open_job(2, 2000);
	park(101, 2000, WAIT);
	park(102, 2000, "other:3 @lock");
	doze(201, 2000, IDLE);
	expect_finding(KIND, 5, "has not entered");
}

Test(skipped, not_while_another_rank_works_for_it_may_be_the_one)
{
	open_job(3, 5000);
	park(101, 5000, WAIT);
	run(201, 5000, "save:7");
	doze(301, 5000, IDLE);
	expect_unchecked(KIND, "may yet come");
}

Test(skipped, but_not_for_ever)
{
	open_job(2, 31000);
	park(101, 31000, WAIT);
	run(201, 31000, "retry:7");
	expect_finding(KIND, 5, "it works at app.py:7");
}

Test(skipped, never_while_a_rank_loads)
{
	open_job(2, 31000);
	park(101, 31000, WAIT);
	doze(201, 31000, "main:2 @load");
	expect_unchecked(KIND, "may yet come");
}

Test(skipped, a_rank_that_sleeps_briefly_is_slow)
{
	open_job(2, 2000);
	park(101, 2000, WAIT);
	doze(201, 2000, "pace:4", .flags = TT_SAMPLE_TIMED);
	expect_unchecked(KIND, "may yet come");
}

Test(skipped, a_rank_that_polls_on_a_crowded_machine_does_not_work)
{
	open_job(2, 3000);
	park(101, 3000, WAIT);
	repeat(30)
	{
		queue(201, 10, "poll:4");
		doze(201, 90, "poll:4", .flags = TT_SAMPLE_TIMED);
	}
	expect_finding(KIND, 5, "it sleeps at app.py:4");
}

Test(skipped, a_worker_that_waits_to_receive_is_idle)
{
	open_job(2, 5000);
	doze(101, 5000, IDLE);
	park(201, 5000, "serve:3 @receive @sync");
	expect_healthy();
}

Test(skipped, unless_the_model_waits)
{
	open_job(2, 5000);
	doze(101, 5000, IDLE);
	park(201, 5000, "serve:3 @model forward:8 @receive @sync");
	expect_finding(KIND, 8, "process 101 has not entered");
}

Test(skipped, a_rank_that_waits_for_the_next_request_is_in_another_one)
{
	open_job(2, 2000);
	park(101, 2000, WAIT);
	park(201, 2000, "serve:3 @receive @sync");
	expect_finding(KIND, 5, "waits in @receive instead, at app.py:3");
}

Test(skipped, ranks_at_different_lines_may_be_in_the_same_one)
{
	open_job(2, 3000);
	park(101, 3000, WAIT);
	park(201, 3000, "handle:6 @collective @sync");
	expect_finding(KIND, 5, "at app.py:6 (handle): they use different groups, or");
}

Test(skipped, a_long_collective_that_moves_data_is_none)
{
	open_job(2, 0);
	for (uint32_t rank = 100; rank <= 200; rank += 100) {
		park(rank + 1, 4000, WAIT);
		repeat(40)
		{
			run(rank + 50, 20, "@rank");
			doze(rank + 50, 80, "@rank @poll");
		}
	}
	expect_healthy();
}

Test(skipped, a_forked_child_with_the_jobs_connections_is_no_rank)
{
	open_job(1, 3000);
	park(101, 3000, WAIT);
	doze(201, 3000, IDLE);
	must_put(TT_ITEM_PEER, (&(struct tt_peer_item){ 1, 2 }), NULL);
	expect_finding(KIND, 5, "no other rank is traced");
}
