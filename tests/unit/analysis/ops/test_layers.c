/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <stdio.h>

#include "analysis/core/call.h"
#include "bpf/python_records.h"
#include "model/ops/layers.h"
#include "tests/unit/analysis/stream.h"

/* In this stream, the first argument stands for what BPF has found the call to be. */
#define MODULES                                                                         \
	"{ 'format_version': 2, 'name': 'nn', 'modules': 'libnn.so', 'probes': ["       \
	"{ 'symbol': 'call', 'instance_of': 'nn.Module', 'ok': 'ret != 0', 'probes': [" \
	"  { 'event': 'layer', 'name': 'str(arg1)' }, { 'event': 'step' } ] },"         \
	"{ 'symbol': 'trace', 'event': 'tracing_begin' } ] }"

static void open_modules(void)
{
	stream_open_with(MODULES);
}

TestSuite(layers, .init = open_modules, .fini = stream_close);

static void begin(uint64_t time, const char *name, uint64_t frame, enum tt_python_call verdict)
{
	stream.time = time;
	hit("call", TT_HOOK_ENTRY, frame, .arguments = { verdict }, .name = name);
}

static void end(uint64_t time, uint64_t frame)
{
	stream.time = time;
	leave("call", frame, 1);
}

static struct tt_layer_row row_of(const struct tt_report *report, const char *name)
{
	tt_vector_each(row, &report->layers)
		if (!strcmp(row->name, name))
			return *row;
	return (struct tt_layer_row){ 0 };
}

Test(layers, a_class_in_itself_counts_its_time_once)
{
	const struct tt_report *report;

	begin(2000, "List", OUTER, TT_CALL_OUTERMOST);
	begin(2100, "Block", MIDDLE, TT_CALL_INNER);
	begin(2200, "List", INNER, TT_CALL_INNER);
	end(2500, INNER);
	end(2700, MIDDLE);
	end(3000, OUTER);
	report = finish();
	cr_expect_eq(row_of(report, "List").count, 2);
	cr_expect_eq(row_of(report, "List").total_ns, 1000);
	cr_expect_eq(row_of(report, "List").self_ns, 700);
	cr_expect_eq(row_of(report, "Block").self_ns, 300);
	cr_expect_eq(report->steps.items[0].count, 1);
}

Test(layers, one_that_outlasts_the_window_leaves_those_inside_it_whole)
{
	const struct tt_report *report;

	begin(2000, "List", OUTER, TT_CALL_OUTERMOST);
	begin(2200, "List", INNER, TT_CALL_INNER);
	end(2500, INNER);
	report = finish();
	cr_expect_eq(row_of(report, "List").count, 1);
	cr_expect_eq(row_of(report, "List").total_ns, 300);
	cr_expect_eq(report->steps.count, 0);
}

Test(layers, an_op_keeps_its_time_and_belongs_to_the_innermost_layer)
{
	const struct tt_report *report;

	begin(2000, "Net", OUTER, TT_CALL_OUTERMOST);
	begin(2010, "Handler", MIDDLE, TT_CALL_OF_OTHER);
	stream.time = 2100;
	enter_op("custom", INNER);
	begin(2200, "Linear", INNER - 8, TT_CALL_INNER);
	end(2300, INNER - 8);
	stream.time = 2400;
	leave_op(INNER);
	end(2500, MIDDLE);
	end(2600, OUTER);
	report = finish();
	cr_expect_eq(op_row(report, "custom")->self_ns, 300);
	cr_expect_eq(report->layers.count, 2);
	cr_assert_eq(report->layer_ops.count, 1);
	cr_expect_str_eq(report->layer_ops.items[0].layer, "Net");
	cr_expect_eq(report->layer_ops.items[0].self_ns, 300);
}

Test(layers, after_a_loss_the_inner_ones_are_no_steps)
{
	const struct tt_report *report;

	begin(2000, "Net", OUTER, TT_CALL_OUTERMOST);
	stream.losses++;
	begin(2100, "Net", INNER, TT_CALL_IMPLIED);
	begin(2100, "Linear", INNER, TT_CALL_INNER);
	end(2200, INNER);
	end(2300, OUTER);
	report = finish();
	cr_expect_eq(report->layers.count, 1);
	cr_expect_eq(report->steps.count, 0);
	cr_expect_eq(report->domains[TT_DOMAIN_LAYERS].status, TT_PARTIAL);
}

Test(layers, an_interpreter_that_cannot_be_read_has_none)
{
	const struct tt_report *report;

	begin(2000, "garbage", OUTER, TT_CALL_UNREADABLE);
	end(2300, OUTER);
	report = finish();
	cr_expect_eq(report->layers.count + report->steps.count, 0);
	cr_expect_eq(report->domains[TT_DOMAIN_LAYERS].status, TT_UNAVAILABLE);
}

Test(layers, classes_without_end_share_a_row)
{
	const struct tt_report *report;
	char name[32];

	for (int i = 0; i < 5000; i++) {
		snprintf(name, sizeof(name), "Class%d", i);
		begin(stream.time, name, OUTER, TT_CALL_OUTERMOST);
		end(stream.time, OUTER);
	}
	report = finish();
	cr_expect_eq(row_of(report, "(other)").count, 5000 - 4096);
	cr_expect_eq(report->domains[TT_DOMAIN_LAYERS].status, TT_PARTIAL);
}

Test(layers, those_too_deep_to_follow_are_missed)
{
	const struct tt_report *report;

	for (uint64_t depth = 0; depth < TT_MAX_DEPTH; depth++)
		begin(stream.time, "Handler", OUTER - 8 * depth, TT_CALL_OF_OTHER);
	begin(stream.time, "Net", 8, TT_CALL_OUTERMOST);
	end(stream.time, 8);
	report = finish();
	cr_expect_eq(report->domains[TT_DOMAIN_LAYERS].status, TT_PARTIAL);
	cr_expect_eq(report->domains[TT_DOMAIN_STEPS].status, TT_PARTIAL);
}

Test(layers, a_tracing_without_an_end_does_not_hide_them_for_good)
{
	const struct tt_report *report;

	call("trace", 0, 0, 0);
	for (int i = 0; i < 2000; i++) {
		begin(stream.time, "Net", OUTER, TT_CALL_OUTERMOST);
		end(stream.time, OUTER);
	}
	report = finish();
	cr_expect_gt(row_of(report, "Net").count, 0);
	cr_expect_eq(report->domains[TT_DOMAIN_LAYERS].status, TT_PARTIAL);
	cr_expect_eq(report->domains[TT_DOMAIN_STEPS].status, TT_PARTIAL);
}
