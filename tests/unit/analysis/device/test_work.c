/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "../stream.h"
#include "analysis/device/drivers.h"

/* With apostrophes for quotation marks. */
/* clang-format off */
static const char driver[] =
	"{ 'name': 'driver', 'modules': 'libdriver.so', 'defaults': { 'ok': 'ret == 0' }, 'probes': ["
	"{ 'symbol': 'launch', 'event': 'enqueue', 'work': 'kernel', 'stream': 'arg0',"
	"  'kernel': 'arg1', 'handle': 'arg2', 'name': 'str(arg1)', 'guess': true },"
	"{ 'symbol': 'host', 'event': 'enqueue', 'work': 'host', 'stream': 'arg0' },"
	"{ 'symbol': 'replay', 'event': 'enqueue', 'work': 'graph', 'stream': 'arg0' },"
	"{ 'symbol': 'copy', 'event': 'enqueue', 'work': 'copy', 'stream': 'arg0', 'size': 100,"
	"  'direction': 'arg1', 'blocking': 'arg2' },"
	"{ 'symbol': 'sync', 'event': 'sync', 'stream': 'arg0' },"
	"{ 'symbol': 'sync_event', 'event': 'sync', 'handle': 'arg0' },"
	"{ 'symbol': 'sync_all', 'event': 'sync' },"
	"{ 'symbol': 'query', 'event': 'query', 'stream': 'arg0' },"
	"{ 'symbol': 'record', 'event': 'record', 'stream': 'arg0', 'handle': 'arg1' },"
	"{ 'symbol': 'wait', 'event': 'wait', 'stream': 'arg0', 'handle': 'arg1' },"
	"{ 'symbol': 'callback', 'event': 'callback', 'handle': 'arg0' },"
	"{ 'symbol': 'create', 'event': 'stream', 'stream': 'arg0', 'independent': 'arg1' },"
	"{ 'symbol': 'use', 'event': 'switch', 'device': 'arg0' },"
	"{ 'symbol': 'begin', 'event': 'graph_begin', 'stream': 'arg0' },"
	"{ 'symbol': 'end', 'event': 'graph_end', 'stream': 'arg0' },"
	"{ 'symbol': 'name', 'event': 'kernel_name', 'kernel': 'arg0', 'name': 'str(arg1)' },"
	"{ 'symbol': 'submit', 'event': 'submit', 'handle': 'arg0' },"
	"{ 'symbol': 'running', 'event': 'device_begin', 'handle': 'arg0' },"
	"{ 'symbol': 'written', 'event': 'device_end', 'handle': 'arg0', 'work': 'copy',"
	"  'direction': 'h2d' },"
	"{ 'symbol': 'done', 'event': 'device_end', 'handle': 'arg0', 'work': 'kernel' }] }";
/* clang-format on */

enum {
	FIRST = 0x100,
	SECOND = 0x200,
	EVENT = 0xe00,
};

#define succeed(symbol, first, second) call(symbol, first, second, 0)
#define launch(on) succeed("launch", on, 0)
#define note(symbol, id) hit(symbol, TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .arguments = { id })

static void open_driver(void)
{
	stream_open_with(driver);
}

TestSuite(devices, .init = open_driver, .fini = stream_close);

static const struct tt_report *expect_work(size_t begins, size_t ends, size_t syncs, size_t waits)
{
	const struct tt_report *report = finish();

	cr_expect_eq(report->summary.total_enqueue_begins, begins);
	cr_expect_eq(report->summary.total_enqueue_ends, ends);
	cr_expect_eq(report->summary.total_host_syncs, syncs);
	cr_expect_eq(report->summary.total_waits, waits);
	return report;
}

Test(devices, a_sync_vouches_only_for_what_came_before_its_entry)
{
	launch(FIRST);
	enter("sync", INNER, FIRST);
	stream.thread = 2;
	launch(FIRST);
	stream.thread = 1;
	leave("sync", INNER, 0);
	cr_expect_eq(expect_work(2, 1, 1, 0)->coverage[TT_FIELD_ENQUEUE_ENDS].status, TT_INFERRED);
}

Test(devices, failed_calls_count_as_nothing_and_a_query_is_no_sync)
{
	call("launch", FIRST, 0, 1);
	launch(FIRST);
	launch(SECOND);
	call("sync", FIRST, 0, 1);
	call("query", FIRST, 0, 600);
	succeed("query", SECOND, 0);
	expect_work(2, 1, 0, 0);
}

Test(devices, work_of_an_earlier_capture_never_ends_in_a_later_one)
{
	launch(FIRST);
	end_capture();
	begin_capture();
	succeed("sync", FIRST, 0);
	expect_work(1, 0, 1, 0);
}

Test(devices, the_default_stream_waits_for_dependent_streams_only)
{
	succeed("create", FIRST, false);
	succeed("create", SECOND, true);
	launch(FIRST);
	launch(SECOND);
	succeed("sync", 0, 0);
	expect_work(2, 1, 1, 0);
}

Test(devices, a_sync_of_all_covers_one_device)
{
	launch(0);
	succeed("use", 1, 0);
	launch(0);
	launch(FIRST);
	succeed("sync_all", 0, 0);
	cr_expect_eq(expect_work(3, 2, 1, 0)->streams.count, 3);
}

Test(devices, captured_calls_do_not_run_on_any_stream_that_joins)
{
	succeed("begin", FIRST, 0);
	launch(FIRST);
	succeed("record", FIRST, EVENT);
	succeed("wait", SECOND, EVENT);
	launch(SECOND);
	succeed("end", FIRST, 0);
	launch(SECOND);
	expect_work(1, 0, 0, 0);
}

Test(devices, what_a_graph_holds_is_not_called_exact)
{
	const struct tt_report *report;

	succeed("replay", FIRST, 0);
	succeed("sync", FIRST, 0);
	report = expect_work(1, 1, 1, 0);
	cr_expect_eq(report->coverage[TT_FIELD_KERNEL].status, TT_PARTIAL);
	cr_expect_eq(report->coverage[TT_FIELD_MEMCPY].status, TT_PARTIAL);
	cr_expect_eq(report->coverage[TT_FIELD_NOTIFICATIONS].status, TT_PARTIAL);
	cr_expect_eq(report->quality.opaque_graphs, 1);
}

static void run_short_threads(size_t count, bool synchronised)
{
	static uint32_t last = 100;

	while (count--) {
		stream.thread = ++last;
		succeed("launch", TT_THREAD_STREAM, 0);
		if (synchronised)
			succeed("sync", TT_THREAD_STREAM, 0);
	}
	stream.thread = 1;
}

static void wait_and_capture(void)
{
	succeed("record", FIRST, EVENT);
	succeed("wait", SECOND, EVENT);
	succeed("begin", FIRST, 0);
	launch(FIRST);
	succeed("end", FIRST, 0);
}

Test(devices, idle_streams_make_room_and_keep_their_totals)
{
	const size_t threads = 3 * TT_MAX_STREAMS;
	const struct tt_report *report;
	size_t begins = 0;

	run_short_threads(threads, true);
	wait_and_capture();
	report = expect_work(threads, threads, threads, 1);
	cr_expect_eq(report->coverage[TT_FIELD_ENQUEUE_BEGINS].status, TT_EXACT);
	cr_expect_eq(report->coverage[TT_FIELD_WAITS].status, TT_EXACT);
	tt_vector_each(row, &report->streams)
		begins += row->begins;
	cr_expect_eq(begins, threads);
}

Test(devices, streams_past_the_limit_leave_no_count_exact)
{
	const struct tt_report *report;

	run_short_threads(TT_MAX_STREAMS, false);
	wait_and_capture();
	report = finish();
	cr_expect_eq(report->coverage[TT_FIELD_ENQUEUE_BEGINS].status, TT_PARTIAL);
	cr_expect_eq(report->coverage[TT_FIELD_WAITS].status, TT_PARTIAL);
}

Test(devices, a_stream_stays_while_it_has_work_a_capture_or_an_open_call)
{
	launch(FIRST);
	succeed("begin", SECOND, 0);
	stream.thread = 2;
	enter("launch", OUTER, TT_THREAD_STREAM);
	run_short_threads(TT_MAX_STREAMS, true);
	stream.thread = 2;
	leave("launch", OUTER, 0);
	launch(SECOND);
	succeed("sync", FIRST, 0);
	succeed("sync", 0, 0);
	expect_work(TT_MAX_STREAMS + 2, TT_MAX_STREAMS + 2, TT_MAX_STREAMS + 2, 0);
}

Test(devices, the_default_stream_waits_for_a_stream_that_was_idle)
{
	succeed("create", FIRST, false);
	run_short_threads(500, true);
	launch(FIRST);
	succeed("sync", 0, 0);
	expect_work(501, 501, 501, 0);
}

Test(devices, an_event_outlives_its_retired_stream)
{
	const struct tt_report *report;

	launch(FIRST);
	succeed("record", FIRST, EVENT);
	stream.thread = 2;
	enter("sync_event", OUTER, EVENT);
	stream.thread = 1;
	succeed("sync", FIRST, 0);
	run_short_threads(TT_MAX_STREAMS, true);
	succeed("wait", SECOND, EVENT);
	stream.thread = 2;
	leave("sync_event", OUTER, 0);
	report = expect_work(TT_MAX_STREAMS + 1, TT_MAX_STREAMS + 1, TT_MAX_STREAMS + 2, 1);
	cr_expect_eq(report->coverage[TT_FIELD_WAITS].status, TT_INFERRED);
}

Test(devices, a_blocking_read_is_a_begin_an_end_a_sync_and_a_span)
{
	const struct tt_report *report;

	enter_op("item", OUTER);
	enter("copy", INNER, FIRST, TT_DEVICE_TO_HOST, true);
	stream.time += 499;
	leave("copy", INNER, 0);
	leave_op(OUTER);
	report = expect_work(1, 1, 1, 0);
	cr_expect_eq(report->summary.total_memcpy_ns, 500);
	cr_expect_eq(report->summary.total_op_self_ns, 2);
	cr_expect_eq(report->coverage[TT_FIELD_MEMCPY].status, TT_INFERRED);
	cr_expect_str_eq(report->syncs.items[0].op, "item");
	cr_expect_eq(report->copies.items[0].bytes, 100);
}

Test(devices, an_untimed_copy_makes_the_time_partial)
{
	succeed("copy", FIRST, TT_HOST_TO_DEVICE);
	cr_expect_eq(expect_work(1, 0, 0, 0)->coverage[TT_FIELD_MEMCPY].status, TT_PARTIAL);
}

Test(devices, callbacks_count_when_they_have_fired)
{
	succeed("host", FIRST, 0);
	succeed("record", FIRST, EVENT);
	succeed("callback", EVENT, 0);
	succeed("host", SECOND, 0);
	succeed("sync", FIRST, 0);
	cr_expect_eq(expect_work(2, 1, 1, 0)->summary.total_notifications, 2);
}

Test(devices, an_item_that_the_device_reports_ends_once_with_its_true_time)
{
	const struct tt_report *report;

	/* The first is done before its call returns, the second after. */
	for (int early = 1; early >= 0; early--) {
		enter("launch", OUTER, FIRST);
		note("submit", EVENT);
		if (!early)
			leave("launch", OUTER, 0);
		stream.thread = 2;
		note("running", EVENT);
		stream.time += 999;
		note("done", EVENT);
		stream.thread = 1;
		if (early)
			leave("launch", OUTER, 0);
	}
	succeed("sync", FIRST, 0);
	report = expect_work(2, 2, 1, 0);
	cr_expect_eq(report->summary.total_kernel_ns, 2000);
	cr_expect_eq(report->coverage[TT_FIELD_ENQUEUE_ENDS].status, TT_EXACT);
	cr_expect_eq(report->kernels.items[0].count, 2);
}

static void jump_unfollowed(const char *symbol, uint64_t second)
{
	enter(symbol, OUTER, FIRST, second);
	hit(symbol, TT_HOOK_EXIT | TT_HOOK_LEAVES | TT_HOOK_IMPORT, OUTER, .unfollowed = true);
}

static void run_on_device(const char *end)
{
	note("running", EVENT);
	stream.time += 999;
	note(end, EVENT);
}

Test(devices, an_item_whose_call_was_not_followed_to_the_device_counts_once)
{
	const struct tt_report *report;
	size_t kernels = 0;

	jump_unfollowed("launch", 0);
	note("submit", EVENT);
	run_on_device("done");
	/* Here the device's own probes come too late for the submission. */
	jump_unfollowed("copy", TT_HOST_TO_DEVICE);
	run_on_device("written");
	/* And no call of these was seen. */
	run_on_device("done");
	run_on_device("written");
	report = finish();
	tt_vector_each(row, &report->kernels)
		kernels += row->count;
	cr_expect_eq(kernels, 2);
	cr_expect_eq(report->summary.total_kernel_ns, 2000);
	cr_expect_eq(report->copies.items[0].count, 2);
	cr_expect_eq(report->copies.items[0].unsized, 1);
	cr_expect_eq(report->summary.total_memcpy_ns, 2000);
	cr_expect_eq(report->coverage[TT_FIELD_KERNEL].status, TT_PARTIAL);
	cr_expect_eq(report->coverage[TT_FIELD_MEMCPY].status, TT_PARTIAL);
}

static void launch_named(uint64_t kernel, const char *guess)
{
	hit("launch", TT_HOOK_ENTRY, INNER, .arguments = { FIRST, kernel }, .name = guess);
	leave("launch", INNER, 0);
}

Test(devices, a_guess_is_labelled_and_yields_to_a_true_name)
{
	const struct tt_report *report;

	hit("name", TT_HOOK_ENTRY, INNER, .arguments = { 7 }, .name = "gemm");
	leave("name", INNER, 0);
	launch_named(7, "wrong");
	launch_named(8, "softmax");
	launch_named(9, "\x01garbage");
	report = finish();
	cr_assert_eq(report->kernels.count, 3);
	cr_expect_str_eq(report->kernels.items[0].name, "(unnamed)");
	cr_expect_str_eq(report->kernels.items[1].name, "gemm");
	cr_expect_not(report->kernels.items[1].guessed);
	cr_expect_str_eq(report->kernels.items[2].name, "softmax");
	cr_expect(report->kernels.items[2].guessed);
}

/* The model gives each of at most 64 items a bit, and each point the set of items before it. */
struct model {
	uint64_t streams[4], events[3], done;
	int event_streams[3];
	size_t begins, syncs, waits;
};

static void take_random_step(struct model *model)
{
	size_t on = random_below(4), event = random_below(3);
	uint64_t id = FIRST * (on + 1);

	switch (random_below(7)) {
	case 0:
		succeed("record", id, EVENT + event);
		model->events[event] = model->streams[on];
		model->event_streams[event] = (int)on;
		break;
	case 1:
		succeed("wait", id, EVENT + event);
		model->streams[on] |= model->events[event];
		model->waits += model->event_streams[event] != (int)on;
		break;
	case 2:
		succeed("sync", id, 0);
		model->done |= model->streams[on];
		model->syncs++;
		break;
	case 3:
		succeed("sync_event", EVENT + event, 0);
		model->done |= model->events[event];
		model->syncs++;
		break;
	default:
		launch(id);
		model->streams[on] |= UINT64_C(1) << model->begins++;
	}
}

Test(devices, deduced_ends_equal_those_of_a_model_that_follows_each_item)
{
	for (uint64_t seed = 1; seed <= 300; seed++) {
		struct model model = { .event_streams = { -1, -1, -1 } };

		seed_random(seed);
		open_driver();
		while (model.begins < 1 + seed % 64)
			take_random_step(&model);
		expect_work(model.begins, __builtin_popcountll(model.done), model.syncs,
			    model.waits);
	}
}
