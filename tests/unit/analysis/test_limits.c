/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <stdio.h>

#include "stream.h"

#define BLOCKS 3
#define ROWS 2

static void open_with_low_limits(void)
{
	stream_open_with("{ 'name': 'model', 'modules': ['libmodel.so'],"
			 "  'probes': [{ 'symbol': 'step', 'event': 'step' }] }");
	tt_analysis_set_limits(stream.analysis, (struct tt_limits){ BLOCKS, ROWS, 16 });
}

TestSuite(limits, .init = open_with_low_limits, .fini = stream_close);

static enum tt_status status_of(enum tt_field field)
{
	return finish()->coverage[field].status;
}

static void fill_the_table(void)
{
	for (uint64_t id = 1; id <= BLOCKS; id++)
		allocate(id, 10);
}

static void run_worker(uint32_t process)
{
	add_process(process, true);
	enter("step", OUTER, 0);
	allocate(1, 10);
	allocate(2, 100);
	release(1);
	stream.time += process;
	leave("step", OUTER, 0);
}

Test(limits, blocks_come_and_go_in_any_order)
{
	static bool live[1 << 13];
	uint64_t allocs = 0, frees = 0, bytes = 0;

	tt_analysis_set_limits(stream.analysis, TT_DEFAULT_LIMITS);
	seed_random(1);
	/* The table grows and shrinks by turns. */
	for (unsigned int round = 0; round < 200000; round++) {
		uint64_t slot = random_below(TT_ARRAY_SIZE(live));
		bool wanted = round / 40000 % 2 == 0;

		if (live[slot] == wanted)
			continue;
		live[slot] = wanted;
		call(wanted ? "alloc" : "free", wanted ? slot + 1 : (slot + 1) * 64, 0,
		     (slot + 1) * 64);
		allocs += wanted;
		frees += !wanted;
		bytes += wanted ? slot + 1 : -(slot + 1);
	}
	expect_requests(.allocs = allocs, .frees = frees, .live = allocs - frees, .bytes = bytes);
}

Test(limits, a_full_table_is_still_exact)
{
	fill_the_table();
	release(1);
	allocate(9, 10);
	expect_requests(.allocs = BLOCKS + 1, .frees = 1, .live = BLOCKS, .bytes = 10 * BLOCKS);
	cr_assert_eq(status_of(TT_FIELD_REQUEST_PAIRING), TT_EXACT);
}

Test(limits, a_block_without_room_is_counted_and_not_freed_twice)
{
	allocate(9, 10);
	release(9);
	fill_the_table();
	allocate(9, 10);
	release(9);
	expect_requests(.allocs = BLOCKS + 2, .frees = 2, .live = BLOCKS, .bytes = 10 * BLOCKS,
			.nameless_allocs = 1, .pre_window = 1);
	cr_assert_eq(finish()->past_limits.unfollowed_blocks, 1);
	cr_assert_eq(status_of(TT_FIELD_ALLOCATIONS), TT_EXACT);
	cr_assert_eq(status_of(TT_FIELD_REQUEST_PAIRING), TT_PARTIAL);
}

Test(limits, ranges_and_processes_share_the_room)
{
	fill_the_table();
	add_process(2, true);
	call("map", PAGE, 0, PAGE);
	stream.process = 1;
	end_process();
	stream.process = 2;
	for (uint64_t page = 2; page <= BLOCKS + 2; page++)
		call("map", PAGE, 0, page * PAGE);
	expect_segments(.allocs = BLOCKS + 2, .live = BLOCKS, .bytes = BLOCKS * PAGE,
			.nameless_allocs = 2);
	cr_assert_eq(status_of(TT_FIELD_SEGMENT_PAIRING), TT_PARTIAL);
}

Test(limits, exited_processes_share_a_row_and_stay_in_the_totals)
{
	const struct tt_report *report;

	for (uint32_t process = 2; process < 12; process++) {
		run_worker(process);
		end_process();
	}
	expect_requests(.allocs = 20, .frees = 10, .live = 10, .bytes = 1000);
	cr_assert_eq(status_of(TT_FIELD_REQUEST_PAIRING), TT_EXACT);
	report = finish();
	cr_assert_eq(report->past_limits.folded_processes, 10 - ROWS);
	cr_assert_eq(report->processes.count, 1 + ROWS + 1);
	cr_assert_eq(tt_vector_last(&report->processes)->pid, 0);
	cr_assert_eq(report->live.items[0].bytes, (10 - ROWS) * 100);
	cr_assert_eq(report->memory.items[0].allocations, (10 - ROWS) * 2);
	cr_assert_eq(tt_vector_last(&report->steps)->count, 10 - ROWS);
	/* Seven records, and the worker's number. */
	cr_assert_eq(tt_vector_last(&report->steps)->p50_ns, 7 + 7);
	cr_assert_eq(tt_vector_last(&report->steps)->worst_ns, 7 + 11);
}

Test(limits, a_rolled_up_process_leaves_its_gaps_and_a_double_free_keeps_its_row)
{
	for (uint32_t process = 2; process < 8; process++) {
		run_worker(process);
		if (process == 5)
			set_status("map", TT_PROBE_STATUS_FLAWED, "flawed");
		if (process == 6)
			release(1);
		if (process == 7)
			note_coverage(TT_FIELD_OP_SELF, TT_PARTIAL, "missed");
		end_process();
	}
	cr_assert_str_eq(finish()->coverage[TT_FIELD_SEGMENT_ALLOCATIONS].reason, "flawed");
	cr_assert_str_eq(finish()->coverage[TT_FIELD_OP_SELF].reason, "missed");
	cr_assert_eq(finish()->double_frees.items[0].pid, PID_OF(6));
	cr_assert_eq(finish()->past_limits.folded_processes, 3);
}

Test(limits, a_reason_without_room_still_lowers_the_coverage)
{
	char reason[32];

	for (int count = 0; count < 20; count++) {
		snprintf(reason, sizeof(reason), "reason %d", count);
		note_coverage(TT_FIELD_FREES, TT_INFERRED, reason);
	}
	note_coverage(TT_FIELD_FREES, TT_PARTIAL, "one more");
	cr_assert_eq(status_of(TT_FIELD_FREES), TT_PARTIAL);
	cr_assert_str_eq(finish()->coverage[TT_FIELD_FREES].reason, "(too many different texts)");
}

Test(limits, gaps_and_blind_intervals_without_a_row_are_counted)
{
	char reason[32];

	tt_analysis_set_limits(stream.analysis, TT_DEFAULT_LIMITS);
	for (int count = 0; count < TT_MAX_ROWS; count++) {
		snprintf(reason, sizeof(reason), "reason %d", count);
		set_status("free", TT_PROBE_STATUS_FLAWED, reason);
		blind(1000, 1001, TT_FIELD_FREES);
	}
	set_status("map", TT_PROBE_STATUS_FLAWED, "one more");
	blind(1000, 1001, TT_FIELD_OP_SELF);
	cr_assert_eq(status_of(TT_FIELD_SEGMENT_ALLOCATIONS), TT_PARTIAL);
	cr_assert_eq(status_of(TT_FIELD_OP_SELF), TT_PARTIAL);
	cr_assert_eq(finish()->past_limits.unlisted_gaps, 1);
	cr_assert_eq(finish()->past_limits.unlisted_blind_intervals, 1);
}

Test(limits, a_lost_argument_is_counted_and_proves_nothing)
{
	allocate(1, 10);
	release(1);
	allocate(TT_NOT_KEPT, 10);
	release(1);
	expect_requests(.allocs = 2, .frees = 2, .nameless_allocs = 1, .pre_window = 1,
			.unproven = 1);
	cr_assert_eq(finish()->past_limits.lost_arguments, 1);
	cr_assert_eq(status_of(TT_FIELD_REQUEST_PAIRING), TT_PARTIAL);
}

/* Only a damaged stream proves a double free in a process that has no probes. */
Test(limits, a_helper_is_forgotten_though_it_has_a_double_free)
{
	struct tt_double_free_item proof = { .id = 7, .process = 2, .freed.time = 1 };

	add_process(2, false);
	proof.freed_again = stream.time;
	must_put(TT_ITEM_DOUBLE_FREE, &proof, "\n");
	release(7);
	must_put(TT_ITEM_HELPER_END, (&(struct tt_process_item){ 2, PID_OF(2) }), NULL);
	cr_assert_eq(finish()->unlisted_processes, 1);
	cr_assert_eq(finish()->double_frees.count, 0);
}
