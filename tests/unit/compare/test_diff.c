/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "diffs.h"

TestSuite(diff, .fini = clear);

static void expect_op(size_t place, const char *name, enum tt_presence presence)
{
	cr_assert_lt(place, diff.ops.count);
	cr_expect_str_eq(diff.ops.items[place].name, name);
	cr_expect_eq(diff.ops.items[place].presence, presence);
}

Test(diff, equal_totals_do_not_hide_slower_steps)
{
	compare(FAST, SLOW);
	expect_op(0, "mm", TT_IN_BOTH);
	expect_op(1, "erf", TT_APPEARED);
	expect_op(2, "gelu", TT_VANISHED);
	expect_line(text, "^  mm +\\+9.00 ms +1 -> 1 +9.00 ms -> 18.0 ms +\\+100.0% +same$");
	expect_line(text, "^  gelu +-1.00 ms +1 -> 0 +1.00 ms -> n/a +gone$");
	expect_line(text, "^  mean +10.0 ms +20.0 ms +\\+100.0%$");
	expect_line(text,
		    "^  total_op_self_ns +1.00 s +1.00 s +same +10.0 ms -> 20.0 ms +\\+100.0%$");
	expect_line(text, "^  total_host_syncs +0 +50 +from 0 ");
}

Test(diff, without_steps_slower_calls_still_come_first)
{
	compare(FAST_WORK, SLOW_WORK);
	expect_op(0, "mm", TT_IN_BOTH);
	expect_line(text, "Without steps");
}

Test(diff, what_one_side_could_not_see_has_not_vanished)
{
	compare(FAST, "'coverage': {'total_op_self_ns': {'status': 'unavailable', 'reason': 'ops "
		      "are off'},"
		      "  'total_host_syncs': {'status': 'partial', 'reason': 'a full ring'}},"
		      "'summary': {'total_op_self_ns': 0, 'total_host_syncs': 7}, 'ops': [],");
	expect_op(0, "gelu", TT_UNSEEN);
	cr_expect_null(strstr(text, "gone"));
	expect_line(text, "^  gelu +n/a +100 -> n/a ");
	expect_line(text, "^  total_op_self_ns +1.00 s +n/a$");
	expect_line(text, "^  total_host_syncs +0 +7\\? ");
	expect_line(text, "unavailable after: ops are off");
	expect_line(text, "partial after: a full ring");
}

Test(diff, an_op_that_one_side_left_out_has_not_vanished)
{
	compare(FAST, SLOW "'op_choice': {'level': 'compute', 'left_out': ['ge*']},");
	expect_op(1, "erf", TT_APPEARED);
	expect_op(2, "gelu", TT_UNSEEN);
}

Test(diff, nor_has_a_kernel_that_may_run_in_a_graph)
{
	compare("'kernels': [{'name': 'a', 'count': 5}],",
		"'kernels': [], 'quality': {'opaque_graphs': 5},");
	cr_expect_eq(diff.kernels.items[0].presence, TT_UNSEEN);
}

Test(diff, totals_that_a_budget_has_thinned_show_no_change)
{
	compare(FAST_WORK,
		SLOW_WORK "'budget': {'span_ns': 100, 'seen_ns': 10, 'ops_seen_ns': 10},");
	expect_op(0, "mm", TT_IN_BOTH);
	expect_line(text, "^  mm +n/a +100 -> 50\\? +9.00 ms -> 18.0 ms\\? +\\+100.0%$");
	expect_line(text, "^  total_host_syncs +0 +50\\?$");
}

Test(diff, kernels_without_times_go_by_their_counts)
{
	compare("'kernels': [{'name': 'a', 'count': 5, 'timed': 0, 'total_ns': 0}],",
		"'kernels': [{'name': 'a', 'count': 6, 'timed': 0, 'total_ns': 0},"
		"  {'name': 'b\\u001b[2J', 'count': 9, 'timed': 0, 'total_ns': 0}],");
	cr_expect_str_eq(diff.kernels.items[0].name, "b\033[2J");
	cr_expect_eq(diff.kernels.items[0].presence, TT_APPEARED);
	expect_line(text, "^  a +n/a +5 -> 6 +n/a -> n/a$");
}

Test(diff, a_report_does_not_differ_from_itself)
{
	compare(FAST, FAST);
	expect_line(text, "^  no change$");
}

Test(diff, rows_of_the_wrong_shape_do_no_harm)
{
	compare("'ops': [7, {'name': 3}, {'name': 'mm', 'count': -1, 'self_ns': 1e999}], 'steps': "
		"'x',",
		FAST);
	expect_line(text, "^  gelu ");
	cr_expect_eq(diff.per_step, false);
}

Test(diff, the_cost_of_stacks_is_not_shown_as_slower_ops)
{
	compare(PLAIN, WITH_STACKS);
	expect_line(text, "The two are not comparable: only AFTER took --stacks; probes cost");
	expect_line(text, "^  no change that the probes could not explain$");
	expect_line(text, "^  mean +10.0 ms +12.5 ms +probes\\?$");
	cr_expect_null(strstr(text, "+25.0%"), "%s", text);
}

Test(diff, but_what_is_slower_than_that_is)
{
	compare(PLAIN, WITH_STACKS_AND_SLOWER);
	expect_line(text, "^  mm .* 9.00 ms -> 45.0 ms +\\+400.0%");
	cr_expect_null(strstr(text, "gelu"), "%s", text);
}

Test(diff, a_cut_trace_is_named_and_has_lost_no_op)
{
	compare(FAST_WORK, SLOW_WORK CUT);
	expect_line(text, "^  The trace file of after is cut short");
	expect_line(text, "^  total_host_syncs +0 +50\\?$");
	cr_expect_null(strstr(text, "gone"));
}
