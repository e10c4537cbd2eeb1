/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "compare/diff/verdict.h"
#include "diffs.h"

/* Windows of ten seconds, with a sample for each 10 ms of a row. */
#define SAMPLED(work, rows)                                                                        \
	"'sampling': {'period_ns': 1e7, 'span_ns': 1e10}, 'captures': [{'start_ns': 0, 'end_ns': " \
	"1e10}],"                                                                                  \
	"'domains': {'time': {'status': 'exact'}, 'samples': {'status': 'inferred'}},"             \
	"'sampled_ops': [{'name': 'mm'}]," work "'hotspots': [" rows "{}],"
#define ROW(thread, spent, samples, op, site)                                                     \
	"{'thread': '" thread "', 'spent': '" spent "', 'samples': " #samples ", 'ns': " #samples \
	"e7,"                                                                                     \
	" 'op': '" op "', 'site': '" site "'},"
#define OP(samples) ROW("model", "ops", samples, "mm", "app.py:3 (handle)")
#define AT(spent, samples, site) ROW("model", spent, samples, "", site)
#define STEPS(count) "'steps': [{'count': " #count "}],"
#define HEALTHY SAMPLED(STEPS(1000), OP(900) AT("other", 100, "app.py:9 (parse)"))

TestSuite(time_change, .fini = clear);

static void expect(const char *before_text, const char *after_text, enum tt_verdict verdict,
		   const char *words)
{
	clear();
	compare(before_text, after_text);
	cr_expect(diff.time.verdict == verdict &&
			  strstr(tt_verdict_describe(&diff.time).text, words),
		  "%s", text);
}

static void expect_only_site(const char *name)
{
	cr_assert_eq(diff.time.sites.count, 1, "%s", text);
	cr_expect_str_eq(diff.time.sites.items->name, name);
}

Test(time_change, a_slower_op_shows_though_both_windows_are_full_of_it)
{
	expect(HEALTHY, SAMPLED(STEPS(500), OP(950) AT("other", 50, "app.py:9 (parse)")),
	       TT_VERDICT_SLOWER, "slower, in ops. The time per step went from 10.0 ms to 20.0 ms");
	expect_only_site("mm");
	cr_expect(!strncmp(text, "AFTER is slower", 15));
	expect(SAMPLED(STEPS(500), OP(950) AT("other", 50, "")), HEALTHY, TT_VERDICT_FASTER,
	       "faster, in ops");
}

Test(time_change, a_wait_for_a_cpu_is_not_blamed_on_the_op_that_it_fell_in)
{
	expect(HEALTHY "'ops': [{'name': 'mm', 'count': 1000, 'self_ns': 9e9}],",
	       SAMPLED(STEPS(250),
		       OP(230) AT("other", 20, "") ROW("model", "throttled", 750, "mm",
						       "x")) "'ops': [{'name': 'mm', 'count': 250, "
							     "'self_ns': 9e9, 'net_ns': 2.3e9}],",
	       TT_VERDICT_SLOWER, "in waiting for its CPU quota");
	cr_expect(diff.time.causes.count == 1 && !diff.time.sites.count);
	cr_expect_eq(diff.ops.items->time.by[TT_PER_CALL].after.value, 9.2e6);
	cr_expect_eq(diff.ops.items->self.by[TT_PER_CALL].after.value, 36e6);
}

Test(time_change, nor_is_the_spinning_for_a_thread_of_the_pool_that_had_none)
{
	expect(HEALTHY,
	       SAMPLED(STEPS(500), OP(450) AT("other", 50, "") ROW("model", "spin", 500, "mm", "")
					   ROW("pool", "runnable", 520, "", "")),
	       TT_VERDICT_SLOWER, "in waiting for a CPU");
	cr_expect_eq(diff.time.causes.count, 1);
}

/* Both sides wait two seconds for each that they run. Only the third has less of a CPU. */
Test(time_change, more_code_on_a_machine_that_is_as_crowded_is_not_blamed_on_the_crowd)
{
#define LEAN(wait) SAMPLED(STEPS(1000), OP(330) AT(wait, 670, ""))
#define FAT(wait) SAMPLED(STEPS(200), OP(66) AT("other", 264, "app.py:9 (parse)") AT(wait, 670, ""))
	expect(LEAN("runnable"), FAT("runnable"), TT_VERDICT_SLOWER, "slower, in other code");
	cr_expect_eq(diff.time.causes.count, 1);
	expect_only_site("app.py:9 (parse)");
	expect(LEAN("throttled"), FAT("throttled"), TT_VERDICT_SLOWER, "slower, in other code");
	expect(FAT("runnable"), LEAN("runnable"), TT_VERDICT_FASTER, "faster, in other code");
	expect(LEAN("runnable"), SAMPLED(STEPS(300), OP(100) AT("runnable", 900, "")),
	       TT_VERDICT_SLOWER, "slower, in waiting for a CPU");
}

Test(time_change, a_sleep_at_a_barrier_is_not_called_spinning)
{
	expect(SAMPLED("", OP(1000)),
	       SAMPLED("", "{'thread': 'model', 'spent': 'blocked', 'use': 'spin', 'op': 'mm',"
			   " 'samples': 1000, 'ns': 1e10},"),
	       TT_VERDICT_SHIFTED, "a pool's spins and waits went from 0.0% to 100.0%");
}

Test(time_change, a_wait_for_the_gil_names_what_ran_meanwhile)
{
	expect(HEALTHY,
	       SAMPLED(STEPS(20), OP(18) AT("gil", 982, "app.py:3 (handle)")
					  ROW("other", "other", 990, "", "app.py:20 (hog)")),
	       TT_VERDICT_SLOWER, "in waiting for the GIL");
	expect_only_site("app.py:20 (hog)");
	/* One sample of AFTER stands for 0.5 ms of a step, so to have none does not prove a fall.
	 */
	expect_line(text, "^  other code .* within error ");
}

Test(time_change, a_wait_in_a_sync_has_the_error_of_its_samples)
{
	expect(SAMPLED(STEPS(1000), OP(990) AT("sync", 10, "app.py:4 (handle)")),
	       SAMPLED(STEPS(1000), OP(987) AT("sync", 13, "app.py:4 (handle)")), TT_VERDICT_SAME,
	       "");
	cr_expect_gt(diff.time.spent[TT_SPENT_SYNC].error,
		     tt_time_growth(&diff.time.spent[TT_SPENT_SYNC]));
}

Test(time_change, threads_that_go_on_as_before_are_no_cause)
{
#define WATCHER                                              \
	ROW("other", "blocked", 700, "", "app.py:1 (watch)") \
	ROW("other", "other", 300, "", "app.py:2 (watch)")
	expect(SAMPLED(STEPS(1000), OP(1000) WATCHER), SAMPLED(STEPS(500), OP(1000) WATCHER),
	       TT_VERDICT_SLOWER, "in ops");
	cr_expect_eq(diff.time.causes.count, 1);
	expect_only_site("mm");
}

Test(time_change, but_one_that_feeds_the_model_is)
{
	expect(SAMPLED(STEPS(1000), OP(900) AT("idle", 100, "")
					    ROW("other", "other", 1000, "", "app.py:5 (decode)")),
	       SAMPLED(STEPS(500), OP(450) AT("idle", 550, "")
					   ROW("other", "other", 1000, "", "app.py:5 (decode)")),
	       TT_VERDICT_SLOWER, "in other code");
	expect_only_site("app.py:5 (decode)");
}

Test(time_change, a_function_whose_lines_have_moved_has_not_grown)
{
	expect(HEALTHY,
	       SAMPLED(STEPS(500), OP(450) AT("other", 50, "app.py:12 (parse)")
					   AT("other", 480, "app.py:30 (load)")
						   AT("other", 20, "app.py:31 (load)")),
	       TT_VERDICT_SLOWER, "in other code");
	expect_only_site("app.py:30 (load)");
}

Test(time_change, sleep_between_requests_does_not_hide_that_they_take_longer)
{
	expect(SAMPLED(STEPS(100), OP(200) AT("blocked", 800, "")),
	       SAMPLED(STEPS(100), OP(400) AT("blocked", 600, "")), TT_VERDICT_SLOWER, "in ops");
	expect(HEALTHY,
	       SAMPLED(STEPS(500),
		       OP(450) AT("other", 50, "") AT("blocked", 500, "app.py:7 (fetch)")),
	       TT_VERDICT_SLOWER, "in waiting, asleep");
	expect_only_site("app.py:7 (fetch)");
}

Test(time_change, noise_and_a_lighter_load_are_no_change)
{
	expect(HEALTHY, SAMPLED(STEPS(960), OP(880) AT("other", 120, "app.py:9 (parse)")),
	       TT_VERDICT_SAME, "not notably");
	cr_expect(!diff.time.causes.count && !diff.time.sites.count);
	expect(HEALTHY, SAMPLED(STEPS(100), OP(85) AT("other", 15, "") AT("idle", 900, "")),
	       TT_VERDICT_SAME, "not notably");
}

Test(time_change, without_steps_the_median_op_measures_the_work)
{
	expect(SAMPLED("'ops': [{'name': 'mm', 'count': 600}, {'name': 'relu', 'count': 600}, "
		       "{'name': 'add', 'count': 100}],",
		       OP(1000)),
	       SAMPLED("'ops': [{'name': 'mm', 'count': 300}, {'name': 'relu', 'count': 300}, "
		       "{'name': 'add', 'count': 900},"
		       "{'name': 'erf', 'count': 5000}],",
		       OP(1000)),
	       TT_VERDICT_SLOWER, "same number of ops went from 10.0 s to 20.0 s");
}

Test(time_change, without_a_count_of_work_only_shares_compare)
{
	expect(SAMPLED("", OP(1000)), SAMPLED("", OP(300) AT("runnable", 700, "")),
	       TT_VERDICT_SHIFTED, "more of its time in waiting for a CPU");
	expect_line(text, "Only shares");
	expect(SAMPLED("", OP(900) AT("other", 100, "")), SAMPLED("", OP(880) AT("other", 120, "")),
	       TT_VERDICT_SAME, "Only shares");
}

Test(time_change, one_op_that_takes_the_time_of_another_is_a_change)
{
#define TWO_OPS(mm, norm) OP(mm) ROW("model", "ops", norm, "norm", "app.py:3 (handle)")
	expect(SAMPLED("", TWO_OPS(900, 100)), SAMPLED("", TWO_OPS(500, 500)), TT_VERDICT_SHIFTED,
	       "moved within ops. What grew most is norm.");
	expect_line(text, "^  norm +ops +10.0% +50.0% +\\+40.0 points ");
	expect(SAMPLED(STEPS(1000), TWO_OPS(900, 100)), SAMPLED(STEPS(1000), TWO_OPS(500, 500)),
	       TT_VERDICT_SHIFTED, "What grew most is norm.");
	expect(SAMPLED("", TWO_OPS(900, 100)), SAMPLED("", TWO_OPS(840, 160)), TT_VERDICT_SAME,
	       "alike");
}

Test(time_change, commands_that_ran_to_their_end_compare_as_a_whole)
{
#define RUN(seconds) \
	"'command': {'exit_status': 0}, 'captures': [{'start_ns': 0, 'end_ns': " #seconds "e9}],"
	expect(RUN(5) SAMPLED("", OP(500)), RUN(10) SAMPLED("", OP(1000)), TT_VERDICT_SLOWER,
	       "for the whole run");
}

Test(time_change, a_side_without_samples_gets_no_answer)
{
	expect(FAST, HEALTHY, TT_VERDICT_UNKNOWN, "BEFORE has no samples");
}

Test(time_change, rows_of_the_wrong_shape_do_no_harm)
{
	expect(SAMPLED("'ops': [3, {'count': 1e308}],",
		       "7, {'ns': -1, 'site': ' ('}, {'spent': 'ops', 'ns': 1e308, 'samples': "
		       "1e-9, 'site': ':1 ('},"),
	       SAMPLED("", "{'spent': 3, 'ns': 'x'},"), TT_VERDICT_SAME, "no op");
}

Test(time_change, rules_name_sampled_time_and_never_pass_without_it)
{
#define TIMES "'time': [{'name': 'a', 'runnable_ns': 7e8}, {'name': 'b', 'runnable_ns': 6e8}],"
#define PAUSED "'budget': {'span_ns': 100, 'seen_ns': 10, 'ops_seen_ns': 10},"
	EXPECT(NULL, TIMES PAUSED HEALTHY, false, { "time.runnable_ns>1s", TT_MATCHED, "1.30 s" },
	       { "time[a].runnable_ns>1s", TT_PASSED, "" });
	EXPECT(NULL, FAST, true, { "time.runnable_ns>1s", TT_UNDECIDED, "unavailable" },
	       { "hotspots[gil].ns>1s", TT_UNDECIDED, "unavailable" },
	       { "ops[mm].net_ns>1s", TT_UNDECIDED, "nothing was sampled" });
}
