/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What counts as an allocation and as a free. */
#include "../stream.h"

#define A 0x1000
#define B 0x2000
#define C 0x3000

TestSuite(memory, .init = stream_open, .fini = stream_close);

Test(memory, blocks_that_cross_an_edge_of_the_window_are_normal)
{
	release(C);
	allocate(A, 10);
	allocate(B, 20);
	release(A);
	expect_requests(.allocs = 2, .frees = 2, .live = 1, .bytes = 20, .pre_window = 1);
	cr_assert_eq(finish()->coverage[TT_FIELD_REQUEST_PAIRING].status, TT_EXACT);
}

Test(memory, failures_are_listed_apart)
{
	allocate(0, 10);
	call("try_alloc", 70, A, 12);
	call("oom", 30, 0, 0);
	enter("alloc", INNER, 40);
	catch_at(INNER);
	expect_requests(.failed = 4);
	cr_assert_eq(finish()->failed_allocations.items[0].largest_bytes, 70);
}

Test(memory, a_failure_counts_once_however_many_layers_tell_of_it)
{
	enter("alloc", OUTER, 10);
	enter("raw_alloc", MIDDLE, 10);
	call("oom", 10, 0, 0);
	catch_at(OUTER);
	expect_requests(.failed = 1);
}

Test(memory, null_and_empty_blocks_count_as_nothing)
{
	release(0);
	allocate(0, 0);
	allocate(A, 0);
	allocate(A, 0);
	release(A);
	release(A);
	allocate(B, 0);
	expect_requests(.allocs = 0);
}

Test(memory, events_without_an_identity_are_unattributed)
{
	call("brk", 10, 0, 0);
	allocate(UNREADABLE, 10);
	hit("alloc", TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .arguments = { 10 });
	release(UNREADABLE);
	expect_requests(.allocs = 3, .frees = 1, .nameless_allocs = 3, .nameless_frees = 1);
}

Test(memory, an_unreadable_size_makes_the_pairing_partial)
{
	allocate(A, UNREADABLE);
	expect_requests(.allocs = 1, .live = 1);
	cr_assert_eq(finish()->coverage[TT_FIELD_REQUEST_PAIRING].status, TT_PARTIAL);
}

Test(memory, an_allocation_of_a_live_identity_replaces_it)
{
	allocate(A, 10);
	allocate(A, 20);
	expect_requests(.allocs = 2, .live = 1, .bytes = 20, .replaced = 1);
	cr_assert_eq(finish()->coverage[TT_FIELD_REQUEST_PAIRING].status, TT_INFERRED);
}

Test(memory, spaces_and_processes_do_not_share_identities)
{
	allocate(A, 10);
	call("handle_alloc", 20, 0, A);
	call("handle_free", A, 0, 0);
	add_process(2, true);
	release(A);
	expect_requests(.allocs = 2, .frees = 2, .live = 1, .bytes = 10, .pre_window = 1);
	cr_assert_eq(finish()->processes.items[1].summary.total_frees, 1);
}

Test(memory, a_failed_or_unfinished_free_leaves_the_block_live)
{
	allocate(A, 10);
	call("try_free", A, 0, 22);
	enter("try_free", INNER, A);
	catch_at(INNER);
	enter("try_free", INNER, A);
	expect_requests(.allocs = 1, .live = 1, .bytes = 10);
}

static void reuse_during_free(uint64_t result)
{
	allocate(A, 10);
	enter("try_free", MIDDLE, A);
	stream.thread = 2;
	allocate(A, 20);
	stream.thread = 1;
	leave("try_free", MIDDLE, result);
}

Test(memory, another_thread_may_reuse_an_address_before_its_free_returns)
{
	reuse_during_free(0);
	expect_requests(.allocs = 2, .frees = 1, .live = 1, .bytes = 20);
}

Test(memory, a_failed_free_does_not_put_back_what_was_reused)
{
	reuse_during_free(22);
	expect_requests(.allocs = 2, .live = 1, .bytes = 20, .replaced = 1);
}

Test(memory, nested_layers_count_once)
{
	enter("alloc", OUTER, 10);
	call("raw_alloc", 64, 0, A);
	leave("alloc", OUTER, A);
	enter("alloc", OUTER, 20);
	call("raw_alloc", 84, 0, B);
	leave("alloc", OUTER, B + 64);
	enter("free", OUTER, B + 64);
	call("raw_free", B, 0, 0);
	leave("free", OUTER, 0);
	expect_requests(.allocs = 2, .frees = 1, .live = 1, .bytes = 10);
}

Test(memory, layers_that_share_an_exit_count_once)
{
	hit("alloc", TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS, INNER, .arguments = { 10 });
	enter("raw_alloc", INNER, 64);
	hit("alloc", TT_HOOK_EXIT, INNER, .result = A, .shared = "raw_alloc");
	expect_requests(.allocs = 1, .live = 1, .bytes = 10);
}

Test(memory, the_inner_block_of_a_failed_allocation_stays_uncounted)
{
	enter("alloc", OUTER, 10);
	call("raw_alloc", 64, 0, A);
	call("raw_alloc", 64, 0, B);
	leave("alloc", OUTER, 0);
	release(A);
	expect_requests(.failed = 1);
}

Test(memory, an_inner_free_counts_only_for_another_live_block)
{
	allocate(A, 10);
	allocate(B, 20);
	enter("free", OUTER, A);
	call("raw_free", A, 0, 0);
	call("raw_free", B, 0, 0);
	call("raw_free", C, 0, 0);
	leave("free", OUTER, 0);
	expect_requests(.allocs = 2, .frees = 2);
}

Test(memory, a_free_that_jumps_to_another_is_one_act)
{
	allocate(A, 10);
	enter("free", INNER, A);
	hit("free", TT_HOOK_EXIT | TT_HOOK_LEAVES, INNER, .result = 0);
	call("raw_free", A, 0, 0);
	expect_requests(.allocs = 1, .frees = 1);
}

Test(memory, a_free_without_exits_may_call_another)
{
	allocate(A, 10);
	hit("free", TT_HOOK_ENTRY | TT_HOOK_EXIT, OUTER, .arguments = { A });
	call("raw_free", A, 0, 0);
	expect_requests(.allocs = 1, .frees = 1);
}

Test(memory, a_free_that_jumps_away_is_taken_to_succeed)
{
	allocate(A, 10);
	enter("try_free", INNER, A);
	hit("try_free", TT_HOOK_EXIT | TT_HOOK_LEAVES, INNER, .result = 22);
	expect_requests(.allocs = 1, .frees = 1);
}

Test(memory, a_jump_to_an_import_ends_the_call_only_if_it_is_unfollowed)
{
	uint32_t jump = TT_HOOK_EXIT | TT_HOOK_LEAVES | TT_HOOK_IMPORT;

	enter("alloc", INNER, 10);
	hit("alloc", jump, INNER, .result = 0);
	leave("alloc", INNER, A);
	set_status("alloc", TT_PROBE_STATUS_UNFOLLOWED, NULL);
	enter("alloc", INNER, 20);
	hit("alloc", jump, INNER, .result = 0);
	expect_requests(.allocs = 2, .live = 1, .bytes = 10, .nameless_allocs = 1);
}

Test(memory, an_unfollowed_jump_ends_the_call_and_voids_the_proof)
{
	enter("alloc", INNER, 20);
	hit("alloc", TT_HOOK_EXIT | TT_HOOK_LEAVES | TT_HOOK_IMPORT, INNER, .unfollowed = true);
	allocate(A, 10);
	release(A);
	release(A);
	expect_requests(.allocs = 2, .frees = 2, .nameless_allocs = 1, .pre_window = 1,
			.unproven = 1);
	cr_expect_eq(finish()->coverage[TT_FIELD_ALLOCATIONS].status, TT_PARTIAL);
}

Test(memory, a_false_condition_is_transparent)
{
	enter("large_alloc", OUTER, 10);
	allocate(A, 10);
	leave("large_alloc", OUTER, A);
	expect_requests(.allocs = 1, .live = 1, .bytes = 10);
}

Test(memory, a_condition_that_turns_false_too_late_is_owned_up_to)
{
	enter("late_alloc", OUTER, 10);
	allocate(8, 10);
	leave("late_alloc", OUTER, 8);
	cr_assert_eq(finish()->coverage[TT_FIELD_ALLOCATIONS].status, TT_PARTIAL);
}

Test(memory, exec_and_exit_sum_live_blocks_by_op)
{
	const struct tt_report *report;

	enter_op("outer", OUTER);
	allocate(A, 10);
	enter_op("inner", MIDDLE);
	allocate(B, 20);
	allocate(C, 30);
	exec_process();
	allocate(A, 5);
	end_process();
	expect_requests(.allocs = 4, .live = 4, .bytes = 65);
	report = finish();
	cr_assert(report->processes.items[0].exited);
	cr_assert_eq(report->live.count, 3);
	cr_assert_str_eq(report->live.items[0].op, "inner");
	cr_assert_eq(report->live.items[0].allocs, 2);
	cr_assert_eq(report->live.items[0].bytes, 50);
	cr_assert_eq(report->live.items[0].pid, PID_OF(1));
	cr_assert_str_eq(report->live.items[1].op, "outer");
	cr_assert_str_eq(report->live.items[2].op, "");
}

Test(memory, an_age_ends_with_the_capture_of_its_block)
{
	static const uint64_t ages[] = { 100, 500, 300 };
	const struct tt_live_row *row;

	for (size_t index = 0; index < TT_ARRAY_SIZE(ages); index++) {
		stream.time += 10000;
		if (index)
			begin_capture();
		allocate(0x1000, 8);
		stream.time += ages[index] - 1;
		end_capture();
	}
	row = finish()->live.items;
	cr_expect_eq(row->oldest_age_ns, 500);
	cr_expect_eq(row->newest_age_ns, 100);
}

Test(memory, an_age_runs_until_a_silent_process_is_gone)
{
	allocate(0x1000, 8);
	stream.time += 499;
	must_put(TT_ITEM_PROBED_UNTIL, &(struct tt_probed_until_item){ stream.time }, NULL);
	end_process();
	stream.time += 10000;
	cr_expect_eq(finish()->live.items[0].oldest_age_ns, 500);
}

Test(memory, a_process_says_what_it_does_not_feed)
{
	const struct tt_report *report;

	add_process(2, false);
	report = finish();
	cr_expect_not(report->processes.items[0].unavailable & TT_BIT(TT_FIELD_FREES));
	cr_expect_eq(report->processes.items[1].unavailable, TT_ALL_FIELDS);
}
