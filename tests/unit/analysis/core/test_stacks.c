/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "../stream.h"
#include "base/clock.h"

/* clang-format off */
static const char driver[] =
	"{ 'name': 'driver', 'modules': 'libdriver.so', 'probes': ["
	"{ 'symbol': 'launch', 'event': 'enqueue', 'work': 'kernel', 'stream': 'arg0' },"
	"{ 'symbol': 'replay', 'event': 'enqueue', 'work': 'graph', 'stream': 'arg0' },"
	"{ 'symbol': 'write', 'event': 'enqueue', 'work': 'copy', 'stream': 'arg0' },"
	"{ 'symbol': 'reserve', 'event': 'alloc', 'tier': 'segment', 'size': 'arg0', 'id': 'ret',"
	"  'memory': 'device' },"
	"{ 'symbol': 'fused', 'event': 'op', 'unprobed': 'fused kernels ran' },"
	"{ 'symbol': 'sync', 'event': 'sync', 'stream': 'arg0' }] }";
/* clang-format on */

enum {
	MAIN = 1,
	USER,
	FIRST_PATH,
	SECOND_PATH,
};

static void frame(uint32_t number, uint32_t caller, uint32_t flags, const char *text)
{
	must_put(TT_ITEM_FRAME,
		 (&(struct tt_frame_item){ number, caller, 10 * number, .flags = flags }), text);
}

static void open_with_stacks(void)
{
	stream_open_with(driver);
	frame(MAIN, 0, TT_FRAME_PYTHON | TT_FRAME_OWN, "main\n/app/main.py");
	frame(USER, MAIN, TT_FRAME_PYTHON | TT_FRAME_OWN, "forward\n/app/model.py");
	frame(FIRST_PATH, USER, TT_FRAME_PYTHON, "linear\n/packages/layers.py");
	frame(SECOND_PATH, USER, 0, "allocate\n/packages/libruntime.so");
}

TestSuite(call_sites, .init = open_with_stacks, .fini = stream_close);

static void at(uint32_t stack)
{
	must_put(TT_ITEM_RECORD_STACK, &(struct tt_record_stack_item){ stack }, NULL);
}

static size_t count_findings(const char *kind)
{
	const struct tt_report *report = finish();
	size_t count = 0;

	tt_vector_each(finding, &report->findings)
		count += !strcmp(finding->kind, kind);
	return count;
}

Test(call_sites, paths_from_one_line_share_a_row_and_a_stack_serves_one_record)
{
	const struct tt_report *report;
	const struct tt_live_row *row;

	at(FIRST_PATH);
	allocate(0x1000, 100);
	at(SECOND_PATH);
	allocate(0x2000, 300);
	allocate(0x3000, 5);
	report = finish();
	cr_assert_eq(report->live.count, 2);
	row = report->live.items;
	cr_expect_str_eq(tt_stack_text(row->stack).text, "model.py:20 (forward)");
	cr_expect_str_eq(row->stack.frames[0].function, "allocate");
	cr_expect(row->allocs == 2 && row->least_bytes == 100 && row->most_bytes == 300);
	cr_expect_eq(row->last_ns - row->first_ns, 2);
	cr_expect_eq(row[1].stack.count, 0);
}

/* The user's line, and inside it a line of a package: its @number sets the line. */
static void hold_in_package(uint32_t caller, uint32_t number, uint64_t blocks)
{
	frame(number, caller, TT_FRAME_PYTHON | TT_FRAME_PACKAGE, "make\n/packages/shop.py");
	while (blocks--) {
		at(number);
		allocate(0x1000 * number + blocks, 100 - number);
	}
}

static void expect_sites(const char *first, const char *second)
{
	const struct tt_report *report = finish();

	cr_assert_eq(report->live.count, second ? 2 : 1);
	cr_expect_str_eq(tt_stack_text(report->live.items[0].stack).text, first);
	if (second)
		cr_expect_str_eq(tt_stack_text(report->live.items[1].stack).text, second);
}

Test(call_sites, temporaries_in_a_package_leave_the_blame_with_the_user)
{
	hold_in_package(USER, 5, 20);
	hold_in_package(USER, 6, 2);
	expect_sites("model.py:20 (forward)", NULL);
}

Test(call_sites, two_piles_beneath_one_line_are_two_sites_also_in_an_open_capture)
{
	struct tt_report *report;

	hold_in_package(USER, 5, 8);
	hold_in_package(USER, 6, 8);
	cr_assert_eq(tt_analysis_report(stream.analysis, &report), 0);
	cr_expect(report->holders.items[0].site.line == 50 &&
		  report->holders.items[1].site.line == 60);
	tt_report_free(&report);
	expect_sites("shop.py:50 (make)", "shop.py:60 (make)");
}

Test(call_sites, main_keeps_the_blame_for_a_helper)
{
	hold_in_package(MAIN, 5, 8);
	expect_sites("main.py:10 (main)", NULL);
}

Test(call_sites, main_loses_the_blame_to_a_package_that_runs_the_program)
{
	hold_in_package(MAIN, 5, 1);
	hold_in_package(MAIN, 6, 1);
	expect_sites("shop.py:50 (make)", "shop.py:60 (make)");
}

Test(call_sites, unprobed_ops_are_missed_only_outside_other_ops)
{
	enter_op("custom", OUTER);
	hit("fused", TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .name = NULL);
	leave_op(OUTER);
	cr_expect_eq(finish()->coverage[TT_FIELD_OP_SELF].status, TT_EXACT);
	begin_capture();
	hit("fused", TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .name = NULL);
	cr_expect_eq(finish()->coverage[TT_FIELD_OP_SELF].status, TT_PARTIAL);
	cr_expect_eq(finish()->ops.count, 1);
}

Test(call_sites, a_stack_with_nothing_of_the_users_has_its_site_outside_libc)
{
	const struct tt_frame frames[] = {
		{ .function = "+0x85f16", .file = "/lib/libc.so.6" },
		{ .function = "pthread_cond_wait", .file = "/lib/libc.so.6" },
		{ .function = "cnd_wait", .file = "" },
		{ .function = "+0x2b8a", .file = "/lib/libdevice.so" },
		{ .function = "join", .file = "/lib/libdriver.so" },
		{ .function = "finish", .file = "/lib/libdriver.so" },
	};

	cr_expect_eq(tt_stack_call_site((struct tt_stack){ frames, 6 }), &frames[4]);
	cr_expect_eq(tt_stack_call_site((struct tt_stack){ frames, 4 }), &frames[3]);
	cr_expect_eq(tt_stack_call_site((struct tt_stack){ frames, 3 }), &frames[0]);
	cr_expect_null(tt_stack_call_site((struct tt_stack){ frames, 0 }));
}

Test(call_sites, frames_that_make_no_tree_are_refused)
{
	cr_expect_eq(
		try_put(TT_ITEM_FRAME, (&(struct tt_frame_item){ .number = 2, .caller = 2 }), "f"),
		-EBADMSG);
	cr_expect_eq(try_put(TT_ITEM_RECORD_STACK, &(struct tt_record_stack_item){ 99 }, NULL),
		     -EBADMSG);
}

Test(call_sites, a_failed_request_is_a_finding_at_its_site)
{
	at(FIRST_PATH);
	allocate(0, 25 << 20);
	cr_assert_eq(count_findings("failed_allocation"), 1);
	cr_expect(strstr(finish()->findings.items[0].message, "25.0 MiB"));
	cr_expect_eq(tt_stack_call_site(finish()->findings.items[0].stack)->line, 20);
}

Test(call_sites, a_segment_that_a_pool_does_without_is_no_finding)
{
	call("map", PAGE, 0, UINT64_MAX);
	allocate(0x1000, 100);
	cr_expect_eq(count_findings("failed_allocation"), 0);
}

static bool raises_oom(void)
{
	struct tt_trigger_item trigger;

	return tt_analysis_take_trigger(stream.analysis, TT_TRIGGER_OOM, &trigger);
}

Test(call_sites, a_pool_that_tries_again_sets_off_no_trigger)
{
	call("device_alloc", 100, 0, 0x1000);
	call("reserve", PAGE, 0, 0);
	cr_expect_not(raises_oom());
	cr_expect_eq(count_findings("failed_allocation"), 0);
}

Test(call_sites, requests_on_the_host_excuse_no_failure_on_a_device)
{
	allocate(0x1000, 100);
	call("reserve", PAGE, 0, 0);
	cr_expect(raises_oom());
	cr_expect_eq(count_findings("failed_allocation"), 1);
}

static size_t syncs_found_after(const char *first, const char *second)
{
	open_with_stacks();
	for (size_t count = 0; count < 200; count++) {
		call(first, 0x100, 0, 0);
		call(second, 0x100, 0, 0);
		enter("sync", INNER, 0x100);
		stream.time += 1000;
		leave("sync", INNER, 0);
	}
	return count_findings("blocking_syncs");
}

Test(call_sites, syncs_after_a_graph_or_only_copies_are_no_finding)
{
	cr_expect_eq(syncs_found_after("launch", "write"), 1);
	cr_expect_eq(syncs_found_after("write", "write"), 0);
	cr_expect_eq(syncs_found_after("replay", "launch"), 0);
}

static size_t syncs_found(size_t syncs, size_t launches_each, uint64_t idle_ns)
{
	open_with_stacks();
	while (syncs--) {
		for (size_t i = 0; i < launches_each; i++)
			call("launch", 0x100, 0, 0);
		enter("sync", INNER, 0x100);
		stream.time += 1000;
		leave("sync", INNER, 0);
		stream.time += idle_ns;
	}
	return count_findings("blocking_syncs");
}

Test(call_sites, syncs_are_a_finding_only_if_many_long_and_close_together)
{
	cr_expect_eq(syncs_found(100, 2, 0), 1);
	cr_expect_eq(syncs_found(99, 2, 0), 0);
	cr_expect_eq(syncs_found(100, 3, 0), 0);
	cr_expect_eq(syncs_found(100, 2, 5000), 0);
}

Test(call_sites, an_open_capture_says_what_each_origin_holds)
{
	struct tt_report *report;
	const struct tt_holder_row *rows;

	for (uint64_t id = 1; id <= 3; id++) {
		at(FIRST_PATH);
		enter("alloc", INNER, 100);
		at(FIRST_PATH);
		leave("alloc", INNER, id);
	}
	allocate(4, 7);
	release(2);
	cr_assert_eq(tt_analysis_report(stream.analysis, &report), 0);
	cr_assert_eq(report->holders.count, 2);
	rows = report->holders.items;
	cr_expect_str_eq(rows[0].site.function, "forward");
	cr_expect(rows[0].allocations == 3 && rows[0].allocated_bytes == 300);
	cr_expect(rows[0].held_blocks == 2 && rows[0].held_bytes == 200);
	cr_expect(!rows[1].site.function && rows[1].held_bytes == 7);
	cr_expect_eq(report->summary.request_pairing.live_at_end_allocs, 3);
	cr_expect_eq(report->memory.items[0].live_bytes, 207);
	cr_expect_eq(report->memory.items[0].peak_bytes, 307);
	tt_report_free(&report);

	end_process();
	cr_expect_eq(finish()->holders.count, 0);
	cr_expect_eq(finish()->memory.items[0].live_bytes, 207);
}

static size_t syncs_found_in_rows(size_t each)
{
	open_with_stacks();
	for (size_t count = 1; count <= 120; count++) {
		call("launch", 0x100, 0, 0);
		enter("sync", INNER, 0x100);
		stream.time += 5 * TT_MILLISECOND;
		leave("sync", INNER, 0);
		stream.time += count % each ? 0 : 2 * TT_MILLISECOND;
	}
	return count_findings("blocking_syncs");
}

Test(call_sites, a_sync_for_each_request_is_no_finding)
{
	cr_expect_eq(syncs_found_in_rows(1), 0);
	cr_expect_eq(syncs_found_in_rows(2), 0);
	cr_expect_eq(syncs_found_in_rows(3), 1);
}

Test(call_sites, no_rule_counts_as_checked_after_a_loss)
{
	const struct tt_report *report;

	allocate(0x1000, 100);
	stream.losses++;
	release(0x1000);
	report = finish();
	cr_assert_gt(report->checks.count, 0);
	tt_vector_each(check, &report->checks)
		cr_expect_str_not_empty(check->unseen, "%s", check->kind);
}
