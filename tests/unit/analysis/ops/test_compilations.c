/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Compilations, the calls that they trace, and the finding about them. */
#include "../stream.h"
#include "base/clock.h"
#include "model/ops/compilations.h"

static void open_with_compiler(void)
{
	stream_open_with("{ 'name': 'jit', 'modules': ['libjit.so'], 'probes': ["
			 "{ 'symbol': 'whole', 'event': 'compile', 'name': 'whole' },"
			 "{ 'symbol': 'ask', 'event': 'compile_begin', 'name': 'str(arg0)' },"
			 "{ 'symbol': 'ask_by_id', 'event': 'compile_begin', 'id': 'arg0' },"
			 "{ 'symbol': 'name', 'event': 'compile_name', 'name': 'str(arg0)' },"
			 "{ 'symbol': 'done', 'event': 'compile_end', 'ok': 'arg0' },"
			 "{ 'symbol': 'on', 'event': 'tracing_begin', 'id': 'arg0' },"
			 "{ 'symbol': 'off', 'event': 'tracing_end', 'id': 'arg0' },"
			 "{ 'symbol': 'graph', 'event': 'op', 'unprobed': 'inlined', 'expects': "
			 "'kern*' }] }");
}

TestSuite(compilations, .init = open_with_compiler, .fini = stream_close);

static void pass(uint64_t milliseconds)
{
	stream.time += milliseconds * TT_MILLISECOND;
}

static void work(const char *op)
{
	enter_op(op, MIDDLE);
	leave_op(MIDDLE);
}

static void ask(const char *function)
{
	hit("ask", TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .name = function);
}

static void compile(const char *function, uint64_t milliseconds, bool succeeds)
{
	ask(function);
	call("on", 1, 0, 0);
	work("fake");
	pass(milliseconds);
	call("done", succeeds, 0, 0);
}

static void serve(unsigned int requests)
{
	while (requests--) {
		allocate(0x1000, 64);
		work("mm");
		release(0x1000);
	}
}

static void compile_for_each(unsigned int requests)
{
	while (requests--) {
		compile("forward", 100, true);
		serve(1);
	}
}

static const char *finding(void)
{
	const struct tt_report *report = finish();

	cr_assert_leq(report->findings.count, 1);
	return report->findings.count ? report->findings.items->kind : "";
}

Test(compilations, one_is_in_no_op_and_its_calls_are_none)
{
	const struct tt_report *report;

	enter_op("custom", OUTER);
	compile("forward", 500, true);
	work("mm");
	leave_op(OUTER);
	report = finish();
	cr_assert_eq(report->compilations.count, 1);
	cr_expect_str_eq(report->compilations.items->function, "forward");
	cr_expect_eq(report->compilations.items->count, 1);
	cr_expect_eq(report->compilations.items->total_ns / TT_MILLISECOND, 500);
	cr_expect_eq(report->ops.count, 2);
	cr_expect_lt(op_row(report, "custom")->self_ns, TT_MILLISECOND);
}

Test(compilations, one_function_may_be_the_whole_compiler)
{
	const struct tt_report *report;

	enter("whole", OUTER, 0);
	call("whole", 0, 0, 0);
	work("fake");
	leave("whole", OUTER, 0);
	work("mm");
	report = finish();
	cr_assert_eq(report->compilations.count, 1);
	cr_expect_str_eq(report->compilations.items->function, "whole");
	cr_expect_eq(report->compilations.items->count, 1);
	cr_expect_eq(report->ops.count, 1);
}

Test(compilations, a_name_may_come_later)
{
	call("ask_by_id", 7, 0, 0);
	hit("name", TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .name = "forward");
	call("done", 1, 0, 0);
	cr_expect_str_eq(finish()->compilations.items->function, "forward");
}

Test(compilations, an_attempt_that_traces_nothing_is_none)
{
	ask("skipped");
	serve(3);
	cr_expect_eq(finish()->compilations.count, 0);
	cr_expect_eq(op_row(finish(), "mm")->count, 3);
}

Test(compilations, a_failure_further_in_ends_nothing)
{
	hit("ask", TT_HOOK_ENTRY | TT_HOOK_EXIT, OUTER, .name = "forward");
	call("on", 1, 0, 0);
	call("done", 0, 0, 0);
	work("fake");
	call("done", 1, 0, 0);
	cr_expect_eq(finish()->ops.count, 0);
	cr_expect_eq(finish()->compilations.items->count, 1);
}

Test(compilations, an_op_may_turn_out_to_be_fake)
{
	enter_op("fake", OUTER);
	call("on", 0, 0, 0);
	work("inner");
	call("off", 0, 0, 0);
	leave_op(OUTER);
	work("mm");
	cr_expect_eq(finish()->ops.count, 1);
	cr_expect_eq(op_row(finish(), "mm")->count, 1);
}

Test(compilations, tracing_without_an_end_does_not_hide_ops_for_ever)
{
	call("on", 0, 0, 0);
	serve(2000);
	cr_expect_gt(op_row(finish(), "mm")->count, 900);
	cr_expect_eq(finish()->coverage[TT_FIELD_OP_SELF].status, TT_PARTIAL);
}

Test(compilations, those_at_the_edges_have_their_time_and_no_count)
{
	const struct tt_report *report;

	pass(300);
	call("done", 1, 0, 0);
	ask("forward");
	call("on", 1, 0, 0);
	pass(200);
	report = finish();
	cr_assert_eq(report->compilations.count, 2);
	for (size_t i = 0; i < 2; i++) {
		const struct tt_compilation_row *row = &report->compilations.items[i];

		cr_expect(row->count == 0 && row->cut == 1);
		cr_expect_eq(row->total_ns / TT_MILLISECOND, i ? 200 : 300);
	}
}

Test(compilations, functions_stay_within_the_limit)
{
	const struct tt_report *report;
	uint64_t count = 0;

	for (uint64_t id = 0; id < 3000; id++) {
		call("ask_by_id", id, 0, 0);
		call("done", 1, 0, 0);
	}
	report = finish();
	tt_vector_each(row, &report->compilations)
		count += row->count;
	cr_expect_eq(count, 3000);
	cr_expect_leq(finish()->compilations.count, 1025);
}

Test(compilations, again_and_again_is_a_finding)
{
	compile_for_each(4);
	cr_expect_str_eq(finding(), "recompilation");
}

Test(compilations, three_may_be_a_warm_up)
{
	const struct tt_report *report;

	compile_for_each(3);
	report = finish();
	cr_expect_eq(report->findings.count, 0);
	tt_vector_each(check, &report->checks)
		if (!strcmp(check->kind, "recompilation"))
			cr_expect(strstr(check->unseen, "longer window"));
}

Test(compilations, a_warm_up_ends_in_serving)
{
	compile_for_each(10);
	serve(50);
	cr_expect_str_eq(finding(), "");
}

Test(compilations, a_warm_up_ends_in_idleness)
{
	compile_for_each(10);
	pass(2000);
	cr_expect_str_eq(finding(), "");
}

Test(compilations, giving_up_is_no_warm_up)
{
	compile_for_each(8);
	compile("forward", 1, false);
	serve(50);
	cr_expect_str_eq(finding(), "recompilation");
}

Test(compilations, rare_ones_are_no_finding)
{
	for (int i = 0; i < 5; i++) {
		compile_for_each(1);
		pass(5000);
	}
	cr_expect_str_eq(finding(), "");
}

Test(compilations, a_graph_is_seen_if_a_kernel_runs_in_it)
{
	enter("graph", OUTER, 0);
	call("kernel", 0, 0, 0);
	leave("graph", OUTER, 0);
	cr_expect_eq(finish()->coverage[TT_FIELD_OP_SELF].status, TT_EXACT);
}

Test(compilations, and_unseen_if_only_other_ops_do)
{
	enter("graph", OUTER, 0);
	work("mm");
	leave("graph", OUTER, 0);
	cr_expect_eq(finish()->coverage[TT_FIELD_OP_SELF].status, TT_PARTIAL);
}
