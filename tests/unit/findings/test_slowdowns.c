/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The GIL, event loops and time outside the model: which line is blamed, and when none is. */
#include "script.h"

#define MODEL "main:2 handle:5 @model @op"
#define GIL .flags = TT_SAMPLE_HOLDS_GIL

TestSuite(slowdowns, .init = script_open, .fini = stream_close);

static void suffer_hog(uint32_t first)
{
	repeat(10)
	{
		want_gil(first, 180, "main:2 handle:5 @model");
		run(first, 20, MODEL, .op = "mm");
	}
	run(first + 1, 2000, "count:20", GIL);
}

Test(slowdowns, the_holder_of_the_gil_is_blamed_and_only_once)
{
	suffer_hog(101);
	expect_finding("gil_contention", 20,
		       "thread 102 (worker) held it: 100% of that time at app.py:20");
}

Test(slowdowns, workers_with_one_cause_are_told_once)
{
	repeat(3) suffer_hog(100 * lap);
	expect_finding("gil_contention", 20, "The same goes for process 102 and 1 more");
}

Test(slowdowns, a_holder_that_nobody_waits_for_is_not_blamed)
{
	doze(101, 3000, "main:1 @poll");
	want_gil(101, 1000, "main:2 handle:5 @model");
	run(102, 3000, "tidy:30", GIL);
	run(102, 1000, "count:20", GIL);
	expect_finding("gil_contention", 20, "waited 1.00 s");
}

Test(slowdowns, two_threads_that_run_models_may_wait_a_little)
{
	repeat(40)
	{
		want_gil(101 + lap % 2, 40, "main:2 handle:5 @model");
		run(101 + lap % 2, 40, "main:2 handle:5 @model", GIL);
		run(101 + lap % 2, 20, MODEL, .op = "mm");
	}
	expect_healthy();
}

Test(slowdowns, many_threads_that_run_a_tiny_model_contend)
{
	repeat(80)
	{
		want_gil(101 + lap % 4, 70, "main:2 handle:5 @model");
		run(101 + lap % 4, 30, "main:2 handle:5 @model", GIL);
	}
	expect_finding("gil_contention", 5, "other threads held it");
}

Test(slowdowns, a_timer_beside_a_hot_spot_is_no_victim)
{
	run(101, 3000, "count:20", GIL);
	repeat(100)
	{
		doze(102, 20, "tick:9");
		want_gil(102, 10, "tick:9");
	}
	expect_unchecked("outside_model", "not seen to run a model");
}

Test(slowdowns, a_sleep_in_a_callback_blocks_the_loop)
{
	repeat(4)
	{
		doze(101, 400, "main:1 @loop @poll");
		doze(101, 100, "main:1 @loop fetch:12 @poll", .turn = lap);
	}
	expect_finding("blocked_event_loop", 12, "20% of the time by a call that sleeps");
}

Test(slowdowns, the_poll_of_a_loop_that_is_linked_into_the_program_is_no_callback)
{
	doze(101, 5000, "main @loop io_poll @poll");
	expect_healthy();
}

Test(slowdowns, so_do_many_short_sleeps)
{
	repeat(200) doze(101, 10, "main:1 @loop fetch:12");
	expect_finding("blocked_event_loop", 12, "many short sleeps");
}

Test(slowdowns, a_loop_that_computes_is_not_also_outside_the_model)
{
	repeat(10)
	{
		run(101, 190, "main:1 @loop handle:4 parse:12", .turn = lap);
		run(101, 10, "main:1 @loop handle:5 @model", .turn = lap);
	}
	expect_finding("blocked_event_loop", 12, "10 long callbacks seen, the longest about 200");
}

Test(slowdowns, short_callbacks_at_full_load_are_healthy_even_if_they_are_preempted)
{
	repeat(100)
	{
		run(101, 20, "main:1 @loop handle:5 @model", .turn = lap);
		queue(101, lap % 10 ? 0 : 50, "main:1 @loop handle:5 @model");
	}
	expect_healthy();
}

Test(slowdowns, callbacks_that_cannot_be_told_apart_are_not_checked)
{
	run(101, 2000, "main:1 @loop handle:5 @model");
	expect_unchecked("blocked_event_loop", "told apart");
}

Test(slowdowns, a_loop_may_load_its_model_once)
{
	run(101, 1500, "main:1 @loop start:8 @load", .turn = 1);
	doze(101, 500, "main:1 @loop @poll");
	expect_healthy();
}

Test(slowdowns, a_model_that_is_loaded_for_each_request)
{
	repeat(10)
	{
		run(101, 100, "main:2 handle:3 @load @op", .op = "uniform_");
		run(101, 80, "main:2 handle:4 @load");
		run(101, 20, MODEL);
	}
	expect_finding("outside_model", 3, "90% of its busy time loading a model again and again");
}

Test(slowdowns, a_call_whose_time_is_spread_below_it)
{
	repeat(10)
	{
		run(101, 60, "main:2 handle:4 prepare:10 split:20");
		run(101, 50, "main:2 handle:4 prepare:11 fold:30");
		run(101, 50, "main:2 handle:4 prepare:12");
		run(101, 40, MODEL);
	}
	expect_finding("outside_model", 20, "80% of its busy time outside the model, in prepare");
}

Test(slowdowns, a_start_does_not_hide_what_follows_it)
{
	run(101, 4000, "main:1 @import");
	repeat(10)
	{
		run(101, 160, "main:2 handle:4");
		run(101, 40, MODEL);
	}
	expect_finding("outside_model", 4, "80% of its busy time outside the model, at app.py:4");
}

Test(slowdowns, a_start_is_healthy)
{
	repeat(10)
	{
		run(101, 200, "main:1 @import");
		run(101, 10, "main:1 @import @op", .op = "zeros");
	}
	repeat(20)
	{
		run(101, 300, "main:3 @load");
		run(101, 10, "main:4 @op", .op = "copy_");
	}
	run(101, 500, MODEL);
	expect_healthy();
}

Test(slowdowns, one_reload_is_healthy)
{
	run(101, 300, MODEL);
	run(101, 3000, "main:3 @load");
	run(101, 300, MODEL);
	expect_healthy();
}

Test(slowdowns, overhead_at_many_sites_is_not_one_site)
{
	repeat(25)
	{
		run(101, 30, "main:2 handle:3");
		run(101, 30, "main:2 handle:4 parse:20");
		run(101, 10, MODEL);
		run(101, 30, "main:2 reply:30");
	}
	expect_healthy();
}

Test(slowdowns, the_cost_of_calling_small_ops_belongs_to_the_model)
{
	repeat(25)
	{
		run(101, 80, "main:2 forward:7");
		run(101, 20, "main:2 forward:7 @op", .op = "relu");
	}
	expect_healthy();
}

Test(slowdowns, a_share_within_its_error_of_a_half_is_not_most)
{
	repeat(10)
	{
		run(101, 20, "main:2 handle:4");
		run(101, 10, MODEL);
		doze(101, 100, "main:1 @poll");
	}
	expect_healthy();
}

Test(slowdowns, the_worst_comes_first)
{
	const struct tt_report *report;

	machine = (struct machine){ .cpus = 2 };
	suffer_hog(101);
	queue(201, 2000, MODEL);
	report = script_finish();
	cr_assert_eq(report->findings.count, 2);
	cr_expect_str_eq(report->findings.items[0].kind, "gil_contention");
	cr_expect_str_eq(report->findings.items[1].kind, "cpu_starved");
}

static void serve_few_requests(void)
{
	repeat(10)
	{
		doze(101, 170, "serve:3 @poll");
		want_gil(101, 20, "serve:5 @model");
		run(101, 10, "serve:5 @model");
	}
}

Test(slowdowns, a_hog_slows_even_a_server_with_few_requests)
{
	serve_few_requests();
	doze(101, 1000, "serve:3 @poll");
	run(102, 3000, "tally:20", .flags = TT_SAMPLE_HOLDS_GIL);
	expect_finding("gil_contention", 20, "waited 200 ms");
}

Test(slowdowns, but_brief_work_beside_few_requests_is_healthy)
{
	serve_few_requests();
	doze(101, 1000, "serve:3 @poll");
	repeat(10)
	{
		doze(102, 170, "tally:19");
		run(102, 20, "tally:20", .flags = TT_SAMPLE_HOLDS_GIL);
		doze(102, 10, "tally:19");
	}
	expect_healthy();
}

Test(slowdowns, a_line_after_the_warm_up_does_not_make_the_imports_before_it_take_turns)
{
	run(101, 1000, "main:1 @import");
	run(101, 1000, "main:2 @import");
	run(101, 200, "main:9 @model");
	run(101, 100, "main:12");
	expect_healthy();
}
