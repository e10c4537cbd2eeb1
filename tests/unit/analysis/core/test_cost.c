/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The estimate of the overhead, and what a budget's cuts do to the figures. */
#include "../stream.h"
#include "base/clock.h"

#define PAIR_NS (EMULATED_NS + STEPPED_NS)

TestSuite(overhead, .init = stream_open, .fini = stream_close);

static void set_level(enum tt_level level)
{
	struct tt_level_item item = { stream.time, level, 20000000 };

	must_put(TT_ITEM_LEVEL, &item, NULL);
}

static void pause_for(uint64_t length)
{
	set_level(TT_LEVEL_PAUSED);
	end_capture();
	stream.time += length;
	set_level(TT_LEVEL_FULL);
	begin_capture();
}

static void run_op(const char *name, uint64_t length)
{
	enter_op(name, OUTER);
	stream.time += length - 1;
	leave_op(OUTER);
}

static void open_with_syncs(void)
{
	stream_open_with("{ 'name': 'driver', 'modules': 'libdriver.so', "
			 "'probes': [{ 'symbol': 'sync', 'event': 'sync' }] }");
}

static const char *why_unchecked(const struct tt_report *report, const char *kind)
{
	tt_vector_each(check, &report->checks)
		if (!strcmp(check->kind, kind))
			return check->unseen;
	return NULL;
}

Test(overhead, rises_with_the_time_between_hits)
{
	end_capture();
	stream.cool_ns = 200;
	stream.cold_ns = 1000;
	stream.time = TT_SECOND;
	begin_capture();
	catch_at(OUTER);
	catch_at(OUTER);
	stream.time += EMULATED_NS + COLD_AFTER_NS / 4 - 1;
	catch_at(OUTER);
	cr_assert_eq(finish()->quality.estimated_overhead_ns, 3 * EMULATED_NS + 1200 + 0 + 700);
}

Test(overhead, follows_the_costs_of_each_capture)
{
	for (uint32_t cool_ns = 200; cool_ns <= 400; cool_ns += 200) {
		end_capture();
		stream.cool_ns = cool_ns;
		stream.time += TT_SECOND;
		begin_capture();
		catch_at(OUTER);
		stream.time += EMULATED_NS + cool_ns + COOL_AFTER_NS / 4 - 1;
		catch_at(OUTER);
	}
	cr_assert_eq(finish()->quality.estimated_overhead_ns, 4 * EMULATED_NS + 300 + 600);
}

Test(overhead, prices_hits_without_a_record_like_the_others)
{
	struct tt_cost_item item = { .hits = 20, .stacks_ns = 300, .linking_ns = 7 };

	allocate(0x1000, 10);
	must_put(TT_ITEM_COST, &item, NULL);
	cr_assert_eq(finish()->quality.estimated_overhead_ns, 11 * PAIR_NS + 307);
}

Test(overhead, is_not_summed_over_processes_that_run_side_by_side)
{
	allocate(0x1000, 10);
	add_process(2, true);
	allocate(0x1000, 10);
	allocate(0x2000, 10);
	cr_assert_eq(finish()->quality.estimated_overhead_ns, 3 * PAIR_NS);
	cr_assert_eq(finish()->quality.load_ns, 2 * PAIR_NS);
}

Test(overhead, flags_only_the_op_that_is_mostly_probes)
{
	const struct tt_report *report;

	run_op("short", EMULATED_NS * 3 / 2);
	run_op("long", EMULATED_NS * 3);
	report = finish();
	cr_assert_eq(op_row(report, "short")->probe_ns, EMULATED_NS);
	cr_assert(tt_op_is_mostly_probes(op_row(report, "short")));
	cr_assert_not(tt_op_is_mostly_probes(op_row(report, "long")));
}

Test(overhead, shedding_ops_keeps_memory_exact_and_makes_no_stall)
{
	const struct tt_report *report;

	set_level(TT_LEVEL_FULL);
	run_op("whole", 100);
	enter_op("cut", OUTER);
	allocate(0x1000, 10);
	set_level(TT_LEVEL_NO_OPS);
	release(0x1000);
	enter_op("on its way out", MIDDLE);
	stream.time += 10 * TT_SECOND;
	set_level(TT_LEVEL_FULL);
	leave_op(OUTER);
	run_op("whole", 100);
	set_level(TT_LEVEL_OVER);
	expect_requests(.allocs = 1, .frees = 1);
	report = finish();
	cr_assert_eq(report->ops.count, 1);
	cr_assert_eq(report->summary.total_wallclock_ns, 200);
	cr_assert_eq(report->stalls.count, 0);
	cr_assert_eq(report->coverage[TT_FIELD_OP_SELF].status, TT_PARTIAL);
	cr_assert_eq(report->coverage[TT_FIELD_REQUEST_PAIRING].status, TT_EXACT);
	cr_assert_eq(report->budget.seen_ns - report->budget.ops_seen_ns, 10 * TT_SECOND + 3);
}

Test(overhead, ops_that_never_fitted_are_unavailable_and_not_zero)
{
	const struct tt_report *report;

	set_level(TT_LEVEL_NO_OPS);
	allocate(0x1000, 10);
	report = finish();
	cr_assert_eq(report->coverage[TT_FIELD_OP_SELF].status, TT_UNAVAILABLE);
	cr_assert_eq(report->coverage[TT_FIELD_ALLOCATIONS].status, TT_EXACT);
}

Test(overhead, a_pause_makes_no_leak_and_no_double_free)
{
	set_level(TT_LEVEL_FULL);
	allocate(0x1000, 10);
	allocate(0x2000, 10);
	release(0x2000);
	pause_for(TT_SECOND);
	release(0x2000);
	allocate(0x3000, 30);
	set_level(TT_LEVEL_OVER);
	expect_requests(.allocs = 3, .frees = 2, .live = 1, .bytes = 30, .pre_window = 1);
	cr_assert_eq(finish()->budget.abandoned_blocks, 1);
	cr_assert_eq(finish()->budget.span_ns - finish()->budget.seen_ns, TT_SECOND);
	cr_assert_eq(finish()->coverage[TT_FIELD_REQUEST_PAIRING].status, TT_PARTIAL);
}

Test(overhead, stalls_that_have_no_row_are_counted)
{
	open_with_syncs();
	for (uint64_t index = 0; index <= 60; index++) {
		stream.time += (1 + index % 7) * TT_SECOND;
		call("sync", 0, 0, 0);
	}
	cr_assert_eq(finish()->stalls.count, 32 + 1); /* and the gap from the start */
	cr_assert_eq(finish()->unlisted_stalls.count, 60 - 32);
}

Test(overhead, unseen_ops_between_device_calls_are_no_stall)
{
	open_with_syncs();
	for (enum tt_level level = TT_LEVEL_FULL; level <= TT_LEVEL_NO_OPS; level++) {
		set_level(level);
		call("sync", 0, 0, 0);
		stream.time += (1 + level) * TT_SECOND;
		call("sync", 0, 0, 0);
	}
	set_level(TT_LEVEL_OVER);
	cr_assert_eq(finish()->stalls.count, 1);
	cr_assert_lt(finish()->stalls.items[0].end_ns, 2 * TT_SECOND);
	cr_assert_str_eq(why_unchecked(finish(), "stalls"), "ops were shed for a time");
	cr_assert_str_empty(why_unchecked(finish(), "stuck_wait"));
	cr_assert(finish()->budget.ends_without_ops);
}

Test(overhead, a_wait_that_a_pause_cuts_is_not_stuck)
{
	const struct tt_report *report;

	open_with_syncs();
	set_level(TT_LEVEL_FULL);
	enter("sync", INNER, 0);
	stream.time += 10 * TT_SECOND;
	set_level(TT_LEVEL_PAUSED);
	end_capture();
	stream.time += TT_SECOND;
	set_level(TT_LEVEL_OVER);
	report = finish();
	cr_assert_eq(report->open_waits.count + report->findings.count, 0);
	tt_vector_each(check, &report->checks)
		cr_assert_str_not_empty(check->unseen, "%s", check->kind);
}

Test(overhead, lists_a_bounded_number_of_slices)
{
	const struct tt_report *report;

	set_level(TT_LEVEL_FULL);
	for (int slice = 0; slice < 3 * TT_MAX_ROWS; slice++) {
		stream.time += 10;
		pause_for(90);
	}
	set_level(TT_LEVEL_OVER);
	report = finish();
	cr_assert_eq(report->captures.count, TT_MAX_ROWS);
	cr_assert_eq(report->budget.unlisted_captures, 2 * TT_MAX_ROWS + 1);
	cr_assert_eq(report->budget.cuts.count, TT_MAX_ROWS);
	cr_assert_eq(report->budget.pauses, 3 * TT_MAX_ROWS);
	cr_assert_eq(report->budget.seen_ns * 10, report->budget.span_ns);
}

Test(overhead, a_budget_is_not_advised_an_option_that_it_refuses)
{
	stream_open();
	note_coverage(TT_FIELD_KERNEL, TT_UNAVAILABLE, "start it with --device-timing");
	cr_assert_str_eq(finish()->coverage[TT_FIELD_KERNEL].reason,
			 "start it with --device-timing");
	set_level(TT_LEVEL_FULL);
	cr_assert_null(strstr(finish()->coverage[TT_FIELD_KERNEL].reason, "--device-timing"));
	cr_assert(strstr(finish()->coverage[TT_FIELD_KERNEL].reason, "--max-overhead"));
}
