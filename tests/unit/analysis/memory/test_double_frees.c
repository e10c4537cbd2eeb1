/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When a second free is a double free. */
#include "../stream.h"
#include "analysis/memory/pairing.h"

#define A 0x1000
#define B 0x2000

/* Each test begins with a block that has been freed once. */
static void open_with_freed_block(void)
{
	stream_open();
	enter_op("maker", OUTER);
	allocate(A, 10);
	leave_op(OUTER);
	release(A);
}

TestSuite(proof, .init = open_with_freed_block, .fini = stream_close);

#define expect_proven() expect_requests(.allocs = 1, .frees = 2, .twice = 1)
#define expect_unproven() expect_requests(.allocs = 1, .frees = 2, .pre_window = 1, .unproven = 1)
#define expect_forgotten() expect_requests(.allocs = 1, .frees = 2, .pre_window = 1)

Test(proof, a_double_free_is_reported_with_its_three_acts)
{
	const struct tt_double_free_row *row;
	const struct tt_report *report;

	stream.thread = 7;
	stream.time = 2000;
	enter_op("culprit", OUTER);
	release(A);
	expect_proven();
	report = finish();
	cr_assert_eq(report->double_frees.count, 1);
	row = report->double_frees.items;
	cr_assert(row->pid == PID_OF(1) && row->tier == TT_TIER_REQUEST && row->id == A);
	cr_assert(row->allocated.time_ns == 1002 && row->freed.time_ns == 1004);
	cr_assert(row->freed_again.time_ns == 2001 && row->freed_again.tid == 7);
	cr_assert_str_eq(row->allocated.op, "maker");
	cr_assert_str_eq(row->freed_again.op, "culprit");
	cr_assert_eq(report->findings.count, 1);
	cr_assert_str_eq(report->findings.items[0].kind, "double_free");
	cr_assert(strstr(report->findings.items[0].message, "0x1000 on thread 7 in culprit"));
}

Test(proof, the_allocation_need_not_be_seen)
{
	release(B);
	release(B);
	expect_requests(.allocs = 1, .frees = 3, .pre_window = 1, .twice = 1);
	cr_assert_eq(finish()->double_frees.items[0].allocated.time_ns, 0);
}

Test(proof, a_free_whose_allocator_was_not_found_proves_nothing)
{
	add_process(2, false);
	set_status("handle_alloc", TT_PROBE_STATUS_PROBED, NULL);
	set_status("free", TT_PROBE_STATUS_PROBED, NULL);
	release(B);
	release(B);
	expect_requests(.allocs = 1, .frees = 3, .pre_window = 2, .unproven = 1);
}

Test(proof, rows_are_bounded_and_counts_are_not)
{
	for (int count = 0; count < TT_MAX_ROWS + 5; count++)
		release(A);
	expect_requests(.allocs = 1, .frees = TT_MAX_ROWS + 6, .twice = TT_MAX_ROWS + 5);
	cr_assert_eq(finish()->double_frees.count, TT_MAX_ROWS);
	cr_assert_eq(finish()->findings.count, 1);
}

Test(proof, an_exit_without_an_entry_renews_its_identity)
{
	leave("alloc", INNER, A);
	release(A);
	expect_forgotten();
}

Test(proof, an_exit_without_an_entry_renews_no_other)
{
	leave("alloc", INNER, B);
	release(A);
	expect_proven();
}

Test(proof, an_allocation_whose_condition_is_false_still_renews)
{
	call("large_alloc", 10, 0, A);
	release(A);
	expect_forgotten();
}

Test(proof, a_function_that_tells_of_both_does_not_renew_what_it_frees)
{
	hit("note", TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .arguments = { A, -10 });
	expect_proven();
}

Test(proof, an_unreadable_identity_voids)
{
	leave("alloc", INNER, UNREADABLE);
	release(A);
	expect_unproven();
}

Test(proof, an_allocator_without_identities_voids_nothing)
{
	call("brk", 10, 0, 0);
	release(A);
	expect_requests(.allocs = 2, .nameless_allocs = 1, .frees = 2, .twice = 1);
}

Test(proof, a_loss_voids_only_what_came_before)
{
	stream.losses = 1;
	release(A);
	release(A);
	expect_requests(.allocs = 1, .frees = 3, .pre_window = 1, .unproven = 1, .twice = 1);
}

Test(proof, a_free_that_the_ring_put_behind_a_later_loss_proves_nothing)
{
	stream.losses = 1;
	catch_at(OUTER);
	stream.losses = 0;
	release(B);
	stream.losses = 1;
	release(B);
	expect_requests(.allocs = 1, .frees = 3, .pre_window = 2, .unproven = 1);
}

Test(proof, a_blind_interval_voids_frees_before_its_end)
{
	blind(0, stream.time, TT_FIELD_OP_SELF);
	release(A);
	release(A);
	expect_requests(.allocs = 1, .frees = 3, .pre_window = 1, .unproven = 1, .twice = 1);
}

Test(proof, nothing_is_carried_to_the_next_capture)
{
	end_capture();
	begin_capture();
	release(A);
	expect_forgotten();
}

Test(proof, nothing_is_carried_over_an_exec)
{
	exec_process();
	release(A);
	expect_forgotten();
}

Test(proof, a_space_with_a_flawed_allocator_proves_nothing)
{
	for (enum tt_probe_status flaw = TT_PROBE_STATUS_MISSING;
	     flaw <= TT_PROBE_STATUS_UNFOLLOWED; flaw++) {
		if (flaw == TT_PROBE_STATUS_FOUND)
			continue;
		stream_open();
		set_status("raw_alloc", flaw, "why");
		allocate(A, 10);
		release(A);
		release(A);
		expect_unproven();
	}
}

Test(proof, a_space_proves_again_once_its_allocator_is_found)
{
	set_status("raw_alloc", TT_PROBE_STATUS_MISSING, "why");
	set_status("raw_alloc", TT_PROBE_STATUS_MISSING, "why");
	set_status("raw_alloc", TT_PROBE_STATUS_FOUND, NULL);
	release(A);
	release(A);
	expect_requests(.allocs = 1, .frees = 3, .pre_window = 1, .unproven = 1, .twice = 1);
}

Test(proof, flaws_elsewhere_do_not_matter)
{
	set_status("handle_alloc", TT_PROBE_STATUS_MISSING, "why");
	set_status("raw_free", TT_PROBE_STATUS_FLAWED, "why");
	release(A);
	expect_proven();
}

Test(proof, an_incomplete_pack_proves_only_by_refusal)
{
	call("loose_free", B, 0, 0);
	call("loose_free", B, 0, 0);
	call("loose_strict_free", B, 0, 1);
	expect_requests(.allocs = 1, .frees = 4, .pre_window = 2, .unproven = 1, .twice = 1);
}

Test(proof, a_refusal_alone_is_a_failed_call)
{
	call("strict_free", B, 0, 1);
	call("strict_free", A, 0, 2);
	expect_requests(.allocs = 1, .frees = 1);
}

Test(proof, a_second_free_that_is_not_refused_shows_a_missed_allocation)
{
	call("strict_free", A, 0, 0);
	expect_unproven();
}

Test(proof, a_free_that_jumped_away_hides_no_repetition_of_itself)
{
	for (int count = 0; count < 2; count++) {
		enter("free", INNER, B);
		hit("free", TT_HOOK_EXIT | TT_HOOK_LEAVES, INNER, .result = 0);
		call("raw_free", B, 0, 0);
	}
	expect_requests(.allocs = 1, .frees = 3, .pre_window = 1, .twice = 1);
}

Test(proof, forgetting_idle_threads_does_not_split_one_free_in_two)
{
	enter("free", INNER, B);
	hit("free", TT_HOOK_EXIT | TT_HOOK_LEAVES, INNER, .result = 0);
	for (stream.thread = 2; stream.thread < 1000; stream.thread++)
		catch_at(OUTER);
	stream.thread = 1;
	call("raw_free", B, 0, 0);
	cr_assert(finish()->summary.alloc_free_balanced);
}

Test(proof, history_is_bounded)
{
	for (uint64_t id = B; id < B + TT_MAX_HISTORY; id++)
		release(id);
	release(B);
	release(A);
	expect_requests(.allocs = 1, .frees = TT_MAX_HISTORY + 3, .pre_window = TT_MAX_HISTORY + 1,
			.twice = 1);
}

Test(proof, a_return_probe_leaves_only_a_refusal_as_proof)
{
	stream_open();
	set_status("alloc", TT_PROBE_STATUS_RETURN_PROBED, "");
	allocate(A, 10);
	release(A);
	release(A);
	allocate(B, 10);
	call("strict_free", B, 0, 0);
	call("strict_free", B, 0, 1);
	enter("alloc", INNER, 10);
	enter_op("after a longjmp", OUTER);
	expect_requests(.allocs = 2, .frees = 4, .pre_window = 1, .unproven = 1, .twice = 1,
			.failed = 1);
	cr_assert_eq(finish()->coverage[TT_FIELD_REQUEST_PAIRING].status, TT_EXACT);
}
