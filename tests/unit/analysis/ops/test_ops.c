/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "../stream.h"

/* clang-format off */
static const char model[] =
	"{ 'name': 'model', 'modules': 'libmodel.so', 'probes': ["
	"{ 'symbol': 'decode', 'event': 'step', 'ok': 'ret == 0' },"
	"{ 'symbol': 'compute', 'event': 'enqueue', 'work': 'graph', 'stream': 'arg0',"
	"  'name': 'str(arg1)', 'blocking': true },"
	"{ 'symbol': 'node', 'event': 'op', 'marker': true, 'when': 'arg0 == 0',"
	"  'name': 'str(arg1)' }] }";
/* clang-format on */

static void open_ops(void)
{
	stream_open_with(model);
}

TestSuite(ops, .init = open_ops, .fini = stream_close);

static void mark(const char *op, uint64_t frame, uint64_t worker, uint64_t lasts)
{
	hit("node", TT_HOOK_ENTRY | TT_HOOK_EXIT, frame, .arguments = { worker }, .name = op);
	stream.time += lasts - 1;
}

Test(ops, a_marker_lasts_until_the_next_or_the_end_of_its_parent)
{
	const struct tt_report *report;

	hit("compute", TT_HOOK_ENTRY, OUTER, .arguments = { 0x100 }, .name = "CPU");
	mark("first", INNER, 0, 100);
	mark("second", INNER, 0, 200);
	mark("higher", MIDDLE, 0, 300);
	mark("other worker", MIDDLE, 1, 50);
	mark("last", INNER, 0, 400);
	leave("compute", OUTER, 0);
	stream.time += 5000;
	report = finish();
	cr_expect_eq(report->ops.count, 4);
	cr_expect_eq(op_row(report, "first")->self_ns, 100);
	cr_expect_eq(op_row(report, "second")->self_ns, 200);
	cr_expect_eq(op_row(report, "higher")->self_ns, 350);
	cr_expect_eq(op_row(report, "last")->self_ns, 400);
	cr_expect_eq(op_row(report, "last")->unwound, 0);
	cr_expect_eq(report->coverage[TT_FIELD_OP_SELF].status, TT_EXACT);
	cr_assert_eq(report->graphs.count, 1);
	cr_expect_str_eq(report->graphs.items[0].backend, "CPU");
	cr_expect_eq(report->graphs.items[0].total_ns, 1051);
}

Test(ops, a_marker_that_the_window_cuts_does_not_count)
{
	mark("cut", INNER, 0, 100);
	cr_expect_eq(finish()->ops.count, 0);
}

Test(ops, only_outermost_steps_that_succeed_count)
{
	const struct tt_step_row *steps;

	enter("decode", OUTER, 0);
	call("decode", 0, 0, 0);
	stream.time += 997;
	leave("decode", OUTER, 0);
	call("decode", 0, 0, 1);
	call("decode", 0, 0, 0);
	steps = finish()->steps.items;
	cr_assert_not_null(steps);
	cr_expect_str_eq(steps->pack, "model");
	cr_expect_eq(steps->count, 2);
	cr_expect_eq(steps->p50_ns, 1);
	cr_expect_eq(steps->worst_ns, 1000);
}
