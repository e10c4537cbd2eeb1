/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Objects that count their references. */
#include "../stream.h"

#define A 0x1000
#define B 0x2000
#define C 0x3000
#define FAILURE 1

#define create(id) call("create", 10, 0, id)
#define view(id, parent) call("view", parent, 0, id)
#define show(page, id) call("show", (page) << 12, id, 0)
#define hide(page, pages) call("hide", (page) << 12, (pages) << 12, 0)
#define retain(id) call("retain", id, 0, 0)
#define unref(id) call("unref", id, 0, 0)

TestSuite(references, .init = stream_open, .fini = stream_close);

static void expect_status(enum tt_status status)
{
	const struct tt_report *report = finish();

	cr_assert_eq(report->coverage[TT_FIELD_ALLOCATIONS].status, TT_EXACT);
	cr_assert_eq(report->coverage[TT_FIELD_FREES].status, status);
	cr_assert_eq(report->coverage[TT_FIELD_REQUEST_PAIRING].status, status);
}

Test(references, only_the_last_release_frees)
{
	for (uint64_t releases = 0; releases <= 4; releases++) {
		bool live = releases<3, twice = releases> 3;

		stream_open();
		create(A);
		retain(A);
		retain(A);
		for (uint64_t index = 0; index < releases; index++)
			unref(A);
		expect_requests(.allocs = 1, .frees = !live + twice, .twice = twice, .live = live,
				.bytes = 10 * live);
		expect_status(TT_EXACT);
	}
}

Test(references, failed_calls_leave_the_count_alone)
{
	create(A);
	call("retain", A, 0, FAILURE);
	retain(A);
	call("unref", A, 0, FAILURE);
	unref(A);
	unref(A);
	expect_requests(.allocs = 1, .frees = 1);
}

Test(references, an_older_object_is_freed_at_most_once)
{
	unref(A);
	unref(A);
	retain(A);
	unref(A);
	unref(A);
	expect_requests(.frees = 1, .pre_window = 1);
	expect_status(TT_INFERRED);
}

Test(references, a_release_that_undoes_a_retain_frees_no_older_object)
{
	retain(A);
	unref(A);
	expect_requests(.frees = 0);
}

Test(references, a_new_object_starts_a_new_count)
{
	retain(A);
	create(A);
	unref(A);
	unref(A);
	expect_requests(.allocs = 1, .frees = 2, .twice = 1);
}

Test(references, an_object_may_be_retained_after_its_last_release)
{
	create(A);
	unref(A);
	retain(A);
	unref(A);
	expect_requests(.allocs = 1, .frees = 1);
}

Test(references, a_retain_counts_once_through_layers)
{
	create(A);
	enter("retain", OUTER, A);
	retain(A);
	leave("retain", OUTER, 0);
	unref(A);
	unref(A);
	expect_requests(.allocs = 1, .frees = 1);
}

Test(references, a_retain_that_may_be_lost_spoils_the_proof)
{
	create(A);
	stream.losses++;
	unref(A);
	unref(A);
	unref(A);
	expect_requests(.allocs = 1, .frees = 2, .pre_window = 1, .unproven = 1);
}

Test(references, overlapping_releases_free_once_though_the_identity_is_reused)
{
	create(A);
	retain(A);
	for (stream.thread = 1; stream.thread <= 2; stream.thread++)
		enter("unref", OUTER, A);
	create(A);
	for (stream.thread = 1; stream.thread <= 2; stream.thread++)
		leave("unref", OUTER, 0);
	expect_requests(.allocs = 2, .frees = 1, .live = 1, .bytes = 10);
	expect_status(TT_EXACT);
}

Test(references, views_keep_their_parent_until_their_last_release)
{
	const uint64_t order[] = { A, B, C, C };

	for (size_t releases = 0; releases <= TT_ARRAY_SIZE(order); releases++) {
		bool live = releases < TT_ARRAY_SIZE(order);

		stream_open();
		create(A);
		view(B, A);
		view(C, B);
		retain(C);
		for (size_t index = 0; index < releases; index++)
			unref(order[index]);
		expect_requests(.allocs = 1, .frees = !live, .live = live, .bytes = 10 * live);
		expect_status(TT_EXACT);
	}
}

Test(references, a_view_lets_go_of_its_parent_though_its_identity_is_reused)
{
	create(A);
	view(B, A);
	unref(A);
	stream.thread = 1;
	enter("unref", OUTER, B);
	stream.thread = 2;
	create(B);
	stream.thread = 1;
	leave("unref", OUTER, 0);
	expect_requests(.allocs = 2, .frees = 1, .live = 1, .bytes = 10);
}

Test(references, a_view_of_an_older_object_leaves_frees_exact)
{
	view(B, A);
	unref(B);
	expect_requests(.frees = 0);
	expect_status(TT_EXACT);
}

Test(references, a_release_too_many_is_not_blamed_on_older_objects)
{
	set_status("create", TT_PROBE_STATUS_RETURN_PROBED, "");
	create(A);
	unref(A);
	unref(A);
	cr_assert_not_null(strstr(finish()->coverage[TT_FIELD_FREES].reason, "once too often"));
}

Test(references, a_block_lives_until_its_last_mapping_goes)
{
	create(A);
	create(B);
	show(1, A);
	show(2, B);
	show(3, B);
	unref(A);
	unref(B);
	call("hide", 3 << 12, 1 << 12, FAILURE);
	hide(1, 2);
	expect_requests(.allocs = 2, .frees = 1, .live = 1, .bytes = 10);
	expect_status(TT_EXACT);
}

Test(references, an_unmapping_spares_what_is_mapped_there_meanwhile)
{
	create(A);
	create(B);
	show(1, A);
	unref(A);
	stream.thread = 1;
	enter("hide", OUTER, 1 << 12, 1 << 12);
	stream.thread = 2;
	show(1, B);
	unref(B);
	stream.thread = 1;
	leave("hide", OUTER, 0);
	expect_requests(.allocs = 2, .frees = 1, .live = 1, .bytes = 10);
	expect_status(TT_EXACT);
}

Test(references, an_older_mapping_frees_nothing_but_makes_frees_inferred)
{
	create(A);
	show(2, A);
	unref(A);
	hide(1, 2);
	expect_requests(.allocs = 1, .frees = 1);
	expect_status(TT_INFERRED);
}

Test(references, an_older_block_that_is_unmapped_and_released_is_freed_once)
{
	show(1, A);
	hide(1, 1);
	hide(2, 1);
	unref(A);
	expect_requests(.frees = 1, .pre_window = 1);
}
