/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which memory a block is in, which pack owns it, and what allocators say of themselves. */
#include "../stream.h"

#define A 0x10000
#define B 0x20000
#define C 0x30000

#define DEVICE(number) .place = { TT_MEMORY_DEVICE, number }
#define expect_row(actual, ...) check_row(actual, &(struct tt_memory_row){ __VA_ARGS__ })

TestSuite(places, .init = stream_open, .fini = stream_close);

static const struct tt_memory_row *finish_with_rows(size_t count)
{
	const struct tt_report *report = finish();

	cr_assert_eq(report->memory.count, count);
	return report->memory.items;
}

static void check_row(const struct tt_memory_row *row, const struct tt_memory_row *expected)
{
	cr_assert_eq(row->place.memory, expected->place.memory);
	cr_assert_eq(row->place.device, expected->place.device);
	cr_assert_eq(row->allocations, expected->allocations);
	cr_assert_eq(row->frees, expected->frees);
	cr_assert_eq(row->allocated_bytes, expected->allocated_bytes);
	cr_assert_eq(row->live_allocs, expected->live_allocs);
	cr_assert_eq(row->live_bytes, expected->live_bytes);
	cr_assert_eq(row->peak_bytes, expected->peak_bytes);
}

Test(places, a_free_is_counted_where_its_block_is)
{
	const struct tt_memory_row *rows;

	call("device_alloc", 100, 1, A);
	call("device_alloc", 20, 1, B);
	call("device_free", A, 0, 0);
	call("device_alloc", 3, 1, A);
	call("pinned_alloc", 7, 0, C);
	call("device_free", C, 0, 0);
	call("device_free", C + 1, 0, 0);
	rows = finish_with_rows(3);
	expect_row(&rows[0], .place = { TT_MEMORY_PINNED, -1 }, .allocations = 1, .frees = 1,
		   .allocated_bytes = 7, .peak_bytes = 7);
	expect_row(&rows[1], DEVICE(1), .allocations = 3, .frees = 1, .allocated_bytes = 123,
		   .live_allocs = 2, .live_bytes = 23, .peak_bytes = 120);
	expect_row(&rows[2], DEVICE(-1), .frees = 1);
}

Test(places, a_peak_spans_neither_captures_nor_replaced_blocks)
{
	call("device_alloc", 100, 0, A);
	call("device_alloc", 90, 0, A);
	end_capture();
	begin_capture();
	call("device_alloc", 50, 0, B);
	expect_row(finish_with_rows(1), DEVICE(0), .allocations = 3, .allocated_bytes = 240,
		   .live_allocs = 2, .live_bytes = 140, .peak_bytes = 100);
}

Test(places, live_blocks_failures_and_double_frees_name_their_device)
{
	const struct tt_report *report;

	call("device_alloc", 100, 1, A);
	call("device_alloc", 100, 2, 0);
	call("device_alloc", 100, 3, B);
	call("device_free", B, 0, 0);
	call("device_free", B, 0, 0);
	report = finish();
	cr_assert_eq(report->live.items[0].place.device, 1);
	cr_assert_eq(report->failed_allocations.items[0].place.device, 2);
	cr_assert_eq(report->double_frees.items[0].place.device, 3);
}

Test(places, ranges_of_a_device_are_not_rounded)
{
	call("device_map", 100, 0, A);
	call("device_map", 100, 0, A + 100);
	call("device_unmap", A + 50, 100, 0);
	expect_row(finish_with_rows(1), DEVICE(-1), .allocations = 2, .frees = 1,
		   .allocated_bytes = 200, .live_allocs = 2, .live_bytes = 100, .peak_bytes = 200);
}

Test(places, a_yielding_call_counts_only_without_the_owner)
{
	enter("pool_alloc", OUTER, 100, 0);
	call("device_alloc", 128, 0, A);
	leave("pool_alloc", OUTER, A);
	enter("pool_free", OUTER, A);
	call("device_free", A, 0, 0);
	leave("pool_free", OUTER, 0);
	call("pool_alloc", 100, 0, 0);
	call("lone_alloc", 5, 0, B);
	expect_requests(.allocs = 2, .frees = 1, .live = 1, .bytes = 5);
	cr_assert_eq(finish()->coverage[TT_FIELD_ALLOCATIONS].status, TT_EXACT);
}

Test(places, a_yielding_call_tells_the_owner_the_device)
{
	const struct tt_memory_row *rows;

	call("device_alloc", 100, UNREADABLE, A);
	call("pool_alloc", 100, 2, A);
	call("device_free", A, 0, 0);
	call("device_alloc", 5, UNREADABLE, B);
	rows = finish_with_rows(2);
	expect_row(&rows[0], DEVICE(2), .allocations = 1, .frees = 1, .allocated_bytes = 100,
		   .peak_bytes = 100);
	expect_row(&rows[1], DEVICE(-1), .allocations = 1, .allocated_bytes = 5, .live_allocs = 1,
		   .live_bytes = 5, .peak_bytes = 5);
}

Test(places, a_threads_device_places_its_allocations_but_not_its_frees)
{
	const struct tt_memory_row *rows;

	call("pick_device", 3, 0, 0);
	call("queued_alloc", 100, 0, A);
	call("queued_free", B, 0, 0);
	rows = finish_with_rows(2);
	expect_row(&rows[0], DEVICE(3), .allocations = 1, .allocated_bytes = 100, .live_allocs = 1,
		   .live_bytes = 100, .peak_bytes = 100);
	expect_row(&rows[1], DEVICE(-1), .frees = 1);
}

Test(places, calls_captured_into_a_graph_do_not_count)
{
	const uint64_t captured = 0x100, other = 0x200;

	call("start_deferring", captured, 0, 0);
	call("queued_alloc", 100, captured, A);
	call("queued_free", A, captured, 0);
	call("queued_alloc", 20, other, B);
	call("stop_deferring", captured, 0, 0);
	call("queued_alloc", 3, captured, C);
	call("queued_free", C, captured, 0);
	expect_requests(.allocs = 2, .frees = 1, .live = 1, .bytes = 20);
}

Test(places, totals_keep_the_last_reading_and_the_highest)
{
	const struct tt_allocator_row *rows;
	const struct tt_report *report;

	enter("totals", INNER, 5, UNREADABLE, 1);
	leave("totals", INNER, 0);
	call("totals", 30, 40, 0);
	call("totals", 10, 50, 0);
	report = finish();
	cr_assert_eq(report->allocators.count, 2);
	rows = report->allocators.items;
	cr_assert(rows[0].allocated.bytes == 10 && rows[0].allocated.peak_bytes == 30);
	cr_assert(rows[0].reserved.bytes == 50 && rows[0].reserved.peak_bytes == 50);
	cr_assert(rows[1].place.device == 1 && rows[1].allocated.bytes == 5);
	cr_assert_not(rows[1].reserved.known);
}
