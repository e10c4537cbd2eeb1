/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The heap's rows and lines, and their evidence of growth. A tick is a tenth of a second. */
#include "heap_stream.h"

#define TICK (100 * TT_MILLISECOND)
#define PYTHON (TT_FRAME_PYTHON | TT_FRAME_OWN)

TestSuite(heap_sites, .init = open_with_heap, .fini = stream_close);

static void sample(void)
{
	struct tt_rss_item item = { .time = stream.time, .bytes = MIB, .process = 1 };

	must_put(TT_ITEM_RSS, &item, NULL);
}

static void tick(void)
{
	sample();
	stream.time += TICK;
}

static const char *site_of_row(size_t index)
{
	cr_assert_lt(index, finish()->heap.count);
	return tt_stack_call_site(finish()->heap.items[index].stack)->function;
}

Test(heap_sites, wrappers_are_no_site)
{
	add_frame(10, LEAKY, TT_FRAME_OWN, "std::vector<int>::_M_realloc_insert\n/app/server");
	add_frame(11, 10, TT_FRAME_OWN, "operator new\n/app/server");
	add_frame(12, BUSY, TT_FRAME_OWN, "xmalloc\n/app/main.cpp");
	add_frame(13, MAIN, TT_FRAME_OWN, "careless_malloc\n/app/main.cpp");
	heap_malloc(11, A, 300);
	heap_malloc(12, B, 200);
	heap_malloc(13, C, 100);
	heap_malloc(LEAKY, C + KIB, 1);
	heap_malloc(0, C + MIB, 5);
	cr_expect_str_eq(site_of_row(0), "leaky");
	cr_expect_str_eq(site_of_row(1), "busy");
	cr_expect_str_eq(site_of_row(2), "careless_malloc");
	cr_expect_eq(finish()->heap.items[0].bytes, 301);
	cr_expect_eq(finish()->heap.items[3].stack.count, 0);
	cr_expect_eq(finish()->heap_paths.count, 5);
}

Test(heap_sites, nor_is_a_container_that_calls_a_library)
{
	add_frame(10, LEAKY, TT_FRAME_OWN, "std::vector<Image>::emplace_back\n/app/server");
	add_frame(11, 10, 0, "Image::Image\n/lib/libimages.so");
	add_frame(12, 11, 0, "malloc\n/lib/libc.so.6");
	heap_malloc(12, A, 300);
	cr_expect_str_eq(site_of_row(0), "leaky");
}

Test(heap_sites, processes_that_share_a_row_keep_their_blocks)
{
	tt_analysis_set_limits(stream.analysis, (struct tt_limits){ 100, 0, 100 });
	for (uint32_t process = 2; process < 4; process++) {
		add_process(process, true);
		heap_malloc(LEAKY, A, 300);
		end_process();
	}
	cr_expect_str_eq(site_of_row(0), "leaky");
	cr_expect_eq(finish()->heap.items[0].bytes, 600);
}

Test(heap_sites, two_native_leaks_under_one_line_of_python_get_two_rows)
{
	add_frame(10, 0, PYTHON, "handle\n/app/server.py");
	add_frame(11, 10, 0, "tokenize\n/packages/libtokens.so");
	add_frame(12, 10, 0, "decode\n/packages/libtokens.so");
	add_frame(13, 11, 0, "tc_new\n/lib/libtcmalloc.so");
	add_frame(14, 12, 0, "tc_new\n/lib/libtcmalloc.so");
	heap_malloc(13, A, 300);
	heap_malloc(14, B, 200);
	cr_expect_str_eq(site_of_row(0), "handle");
	cr_expect_str_eq(site_of_row(1), "handle");
	cr_expect_str_eq(tt_heap_native_site(finish()->heap.items[1].stack)->function, "decode");
}

Test(heap_sites, rows_past_the_limit_still_add_up)
{
	const struct tt_report *report;
	uint64_t bytes = 0;

	for (uint32_t stack = FIRST_FREE_FRAME; stack < FIRST_FREE_FRAME + 5000; stack++) {
		add_frame(stack, MAIN, TT_FRAME_OWN, "one\n/app/main.cpp");
		heap_malloc(stack, A + 16 * stack, 10);
	}
	report = finish();
	cr_expect_lt(report->heap.count, 5000);
	tt_vector_each(row, &report->heap)
		bytes += row->bytes;
	cr_expect_eq(bytes, 50000);
}

Test(heap_sites, an_open_capture_has_rows_and_metrics)
{
	struct tt_metrics_snapshot snapshot = { 0 };
	struct tt_process_metrics *metrics = tt_vector_add(&snapshot.processes);
	struct tt_report *report;

	heap_malloc(LEAKY, A, 300);
	heap_malloc(BUSY, B, 200);
	heap_free(B);
	cr_assert_eq(tt_analysis_report(stream.analysis, &report), 0);
	cr_assert_eq(report->heap.count, 1);
	cr_expect_eq(report->heap.items[0].bytes, 300);
	tt_report_free(&report);
	cr_assert_eq(tt_analysis_snapshot_process(stream.analysis, 1, &snapshot, metrics), 0);
	cr_expect(metrics->heap.known && metrics->heap.bytes == 300);
	tt_metrics_snapshot_clear(&snapshot);
}

Test(heap_sites, a_leak_lasts_and_requests_in_flight_do_not)
{
	const struct tt_report *report;

	for (uint64_t index = 0; index < 100; index++) {
		heap_malloc(LEAKY, A + index * KIB, 1000);
		heap_malloc(BUSY, B + index * KIB, 1000);
		if (index >= 10)
			heap_free(B + (index - 10) * KIB);
		tick();
	}
	report = finish();
	cr_expect_eq(report->heap.items[0].lasting.blocks, 100);
	cr_expect_geq(tt_gains_trend(&report->heap.items[0].lasting.gains, 0, stream.time), 95000);
	cr_expect_eq(report->heap.items[1].all.blocks, 10);
	cr_expect_eq(report->heap.items[1].lasting.blocks, 0);
}

Test(heap_sites, a_buffer_that_grows_climbs_and_one_for_each_request_does_not)
{
	const struct tt_heap_row *rows;

	for (uint64_t index = 0; index < 100; index++) {
		at(LEAKY);
		heap_realloc(A, (index + 1) * MIB, A);
		heap_free(B);
		heap_malloc(BUSY, B, 50 * MIB);
		tick();
	}
	rows = finish()->heap.items;
	cr_expect_eq(rows[0].resizes, 100);
	cr_expect_geq(tt_gains_trend(&rows[0].climbs, 0, stream.time), (int64_t)(90 * MIB));
	cr_expect_eq(tt_gains_trend(&rows[1].climbs, 0, stream.time), 0);
}

Test(heap_sites, the_ledger_allows_for_headers_tensors_and_older_blocks)
{
	const struct tt_ledger_line *lines;

	tick();
	heap_malloc(LEAKY, A, 1);
	heap_malloc(LEAKY, B, 1000);
	call("note", B, 1000, 0);
	hit("sized_free", TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .arguments = { C, 48 });
	heap_free(C + KIB);
	tick();
	lines = finish()->ledger.items[0].lines;
	cr_expect_eq(lines[TT_LINE_HEAP].end, 1);
	cr_expect_eq(lines[TT_LINE_HEAP].unsized_frees, 2);
	cr_expect_eq(lines[TT_LINE_MALLOC].end, 32 + 1008 - 48);
	cr_expect_eq(lines[TT_LINE_MALLOC].unsized_frees, 1);
}

Test(heap_sites, without_a_runtime_they_show_when_a_process_was_busy)
{
	struct tt_rss_item item = { .bytes = MIB, .process = 2 };
	uint64_t last = 0;

	add_process(2, false);
	set_status("malloc", TT_PROBE_STATUS_PROBED, NULL);
	set_status("heap_free", TT_PROBE_STATUS_PROBED, NULL);
	for (uint64_t index = 0; index < 100; index++) {
		item.time = stream.time += TICK;
		must_put(TT_ITEM_RSS, &item, NULL);
		if (index < 50) {
			heap_malloc(LEAKY, A + index * KIB, 1000);
			last = stream.time - 1;
		}
	}
	cr_expect_eq(finish()->ledger.items[0].busy.end_ns, last);
}
