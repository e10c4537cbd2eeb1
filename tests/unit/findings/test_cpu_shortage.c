/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which of its three causes is blamed for a wait for a CPU. Each window has 2 s. */
#include "script.h"

#define MODEL "serve:5 @model @op"

TestSuite(cpu_shortage, .init = script_open, .fini = stream_close);

static void compete(uint32_t tid, uint32_t percent, enum tt_time_state waiting)
{
	repeat(2)
	{
		run(tid, 10 * percent, MODEL, .op = "mm");
		spend(tid, 1000 - 10 * percent, MODEL, waiting, .op = "mm");
	}
}

Test(cpu_shortage, other_processes_starve_it)
{
	machine = (struct machine){ .cpus = 1 };
	compete(101, 50, TT_STATE_RUNNABLE);
	expect_finding("cpu_starved", 5, "other processes took 50% of its 1 CPU");
}

Test(cpu_shortage, tensortap_itself_is_not_blamed)
{
	machine = (struct machine){ .cpus = 2, .tracer_ms = 1300 };
	compete(101, 65, TT_STATE_RUNNABLE);
	compete(102, 65, TT_STATE_RUNNABLE);
	expect_healthy();
}

Test(cpu_shortage, as_many_threads_as_cpus_are_healthy)
{
	machine = (struct machine){ .cpus = 2, .tracer_ms = 100 };
	compete(101, 85, TT_STATE_RUNNABLE);
	compete(102, 85, TT_STATE_RUNNABLE);
	expect_healthy();
}

Test(cpu_shortage, an_idle_server_on_a_crowded_machine_is_healthy)
{
	machine = (struct machine){ .cpus = 1 };
	queue(101, 60, MODEL);
	run(101, 20, MODEL);
	doze(101, 1920, "serve:3 @poll");
	expect_healthy();
}

Test(cpu_shortage, workers_are_counted_together_and_told_once)
{
	machine = (struct machine){ .cpus = 2 };
	repeat(4) compete(100 * lap, 50, TT_STATE_RUNNABLE);
	expect_finding("oversubscribed", 5, "4 busy threads of process 101 and 3 others");
}

Test(cpu_shortage, bursts_of_too_many_threads_are_not_starvation)
{
	machine = (struct machine){ .cpus = 2, .idle_ms = 3100 };
	repeat(8)
	{
		run(100 + lap, 100, lap == 1 ? MODEL : "@pool @spin");
		queue(100 + lap, 300, lap == 1 ? MODEL : "@pool @spin");
		doze(100 + lap, 1600, "@poll");
	}
	expect_finding("oversubscribed", 5, "spent 88% of their CPU time spinning");
}

Test(cpu_shortage, threads_that_take_turns_are_starved_and_not_too_many)
{
	machine = (struct machine){ .cpus = 1 };
	repeat(4)
	{
		doze(100 + lap, 500 * (lap - 1), "serve:3 @poll");
		run(100 + lap, 200, MODEL);
		queue(100 + lap, 300, MODEL);
		doze(100 + lap, 500 * (4 - lap), "serve:3 @poll");
	}
	expect_finding("cpu_starved", 5, "60% of the time");
}

Test(cpu_shortage, threads_that_only_poll_are_not_busy_however_long_they_queue)
{
	machine = (struct machine){ .cpus = 2 };
	run(101, 700, MODEL);
	queue(101, 1300, MODEL);
	repeat(12)
	{
		run(101 + lap, 10, "serve:3 @poll");
		queue(101 + lap, 500, "serve:3 @poll");
		doze(101 + lap, 1490, "serve:3 @poll");
	}
	expect_finding("cpu_starved", 5, "starved of CPU");
}

Test(cpu_shortage, throttling_inside_ops_is_one_finding)
{
	machine = (struct machine){ 1, .quota_ms = 40, .throttled_periods = 19,
				    .throttled_ms = 1200 };
	compete(101, 20, TT_STATE_THROTTLED);
	compete(102, 20, TT_STATE_RUNNABLE);
	expect_finding(
		"throttled", 5,
		"0.4 CPUs ran out in 19 of 20 periods, which is too little for 2 busy threads");
}

Test(cpu_shortage, a_quota_that_is_hardly_reached_is_healthy)
{
	machine = (struct machine){ 2, 2000, .quota_ms = 100, .throttled_periods = 9,
				    .throttled_ms = 40 };
	compete(101, 98, TT_STATE_THROTTLED);
	expect_healthy();
}

Test(cpu_shortage, a_neighbour_that_is_throttled_is_not_its_trouble)
{
	machine = (struct machine){ 2, .quota_ms = 20, .throttled_periods = 20,
				    .throttled_ms = 1600 };
	doze(101, 2000, "serve:3 @poll");
	expect_healthy();
}

Test(cpu_shortage, a_short_window_is_not_checked)
{
	machine = (struct machine){ .cpus = 1 };
	queue(101, 500, MODEL);
	expect_unchecked("cpu_starved", "1 s of samples");
}

Test(cpu_shortage, far_too_many_threads_are_told_beside_other_load)
{
	const struct tt_report *report;

	machine = (struct machine){ .cpus = 1 };
	repeat(4) compete(100 + lap, 10, TT_STATE_RUNNABLE);
	report = script_finish();
	cr_assert_eq(report->findings.count, 2);
	cr_expect_str_eq(report->findings.items[0].kind, "oversubscribed");
	cr_expect_str_eq(report->findings.items[1].kind, "cpu_starved");
}
