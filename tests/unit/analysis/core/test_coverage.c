/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "../stream.h"

#define expect_field(field, wanted, words)                                                    \
	do {                                                                                  \
		const struct tt_coverage *found = &finish()->coverage[TT_FIELD_##field];      \
		cr_assert(found->status == (wanted) && strstr(found->reason, words),          \
			  #field " is %s: %s", tt_status_name(found->status), found->reason); \
	} while (0)

static void open_with_nothing_probed(void)
{
	stream_prepare();
	add_process(1, false);
	begin_capture();
}

TestSuite(coverage, .init = open_with_nothing_probed, .fini = stream_close);

Test(coverage, what_nothing_feeds_is_unavailable_and_says_why)
{
	const struct tt_report *report = finish();

	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		cr_assert_eq(report->coverage[field].status, TT_UNAVAILABLE);
		cr_assert_str_eq(report->coverage[field].reason, TT_NO_RUNTIME);
	}
	expect_requests(.allocs = 0);
}

Test(coverage, a_tier_without_frees_has_no_pairing)
{
	set_status("alloc", TT_PROBE_STATUS_PROBED, NULL);
	note_coverage(TT_FIELD_FREES, TT_UNAVAILABLE, "an arena");
	allocate(0x1000, 10);
	allocate(0x1000, 10);
	expect_requests(.allocs = 2);
	expect_field(ALLOCATIONS, TT_EXACT, "");
	expect_field(KERNEL, TT_UNAVAILABLE, "no device runtime or driver");
	expect_field(FREES, TT_UNAVAILABLE, "an arena");
	expect_field(REQUEST_PAIRING, TT_UNAVAILABLE, "an arena");
	expect_field(BALANCED, TT_UNAVAILABLE, "an arena");
	cr_assert_eq(finish()->live.count, 0);
}

Test(coverage, a_gap_explains_better_than_a_remark)
{
	note_coverage(TT_FIELD_FREES, TT_UNAVAILABLE, "an arena");
	set_status("free", TT_PROBE_STATUS_MISSING, "no free");
	expect_field(FREES, TT_UNAVAILABLE, "no free");
}

Test(coverage, the_worst_remark_stands)
{
	add_process(1, true);
	note_coverage(TT_FIELD_FREES, TT_EXACT, "by the book");
	note_coverage(TT_FIELD_OP_SELF, TT_PARTIAL, "some ops");
	note_coverage(TT_FIELD_OP_SELF, TT_INFERRED, "a guess");
	note_coverage(TT_FIELD_ALLOCATIONS, TT_UNAVAILABLE, "only if unfed");
	expect_field(FREES, TT_EXACT, "by the book");
	expect_field(OP_SELF, TT_PARTIAL, "some ops");
	cr_assert_eq(finish()->coverage[TT_FIELD_ALLOCATIONS].status, TT_EXACT);
	cr_assert_str_empty(finish()->coverage[TT_FIELD_ALLOCATIONS].reason);
}

Test(coverage, a_gap_in_one_process_makes_the_sum_partial)
{
	set_status("alloc", TT_PROBE_STATUS_MISSING, "no alloc");
	set_status("alloc", TT_PROBE_STATUS_MISSING, "no alloc");
	add_process(2, true);
	expect_field(ALLOCATIONS, TT_PARTIAL, "no alloc");
	expect_field(BALANCED, TT_PARTIAL, "no alloc");
	expect_field(FREES, TT_EXACT, "");
	cr_assert_eq(finish()->gaps.count, 1);
	cr_assert_eq(finish()->gaps.items[0].pid, PID_OF(1));
}

Test(coverage, what_is_found_is_no_gap_but_a_flaw_stays)
{
	set_status("alloc", TT_PROBE_STATUS_MISSING, "no alloc");
	set_status("run", TT_PROBE_STATUS_FLAWED, "no exits");
	set_status("alloc", TT_PROBE_STATUS_FOUND, NULL);
	set_status("run", TT_PROBE_STATUS_FOUND, NULL);
	add_process(1, true);
	expect_field(ALLOCATIONS, TT_EXACT, "");
	expect_field(WALLCLOCK, TT_PARTIAL, "no exits");
	cr_assert_eq(finish()->gaps.count, 1);
}

Test(coverage, a_blind_interval_matters_only_where_it_overlaps_a_capture)
{
	add_process(1, true);
	blind(100, 900, TT_FIELD_OP_SELF);
	blind(900, 1100, TT_FIELD_FREES);
	stream.time = 2000;
	end_capture();
	blind(2100, 2200, TT_FIELD_WALLCLOCK);
	blind(2900, 3100, TT_FIELD_SEGMENT_FREES);
	stream.time = 3000;
	begin_capture();
	expect_field(OP_SELF, TT_EXACT, "");
	expect_field(WALLCLOCK, TT_EXACT, "");
	expect_field(REQUEST_PAIRING, TT_PARTIAL, "blind");
	expect_field(SEGMENT_FREES, TT_PARTIAL, "blind");
	cr_assert_eq(finish()->blind_intervals.count, 2);
}

Test(coverage, a_loss_after_the_last_record_makes_all_that_is_fed_partial)
{
	add_process(1, true);
	stream.losses = 2;
	expect_field(OP_SELF, TT_PARTIAL, "lost");
	expect_field(SEGMENT_PAIRING, TT_PARTIAL, "lost");
	expect_field(KERNEL, TT_UNAVAILABLE, "device");
}

Test(coverage, a_verdict_shares_the_coverage_of_an_open_capture)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;

	set_status("alloc", TT_PROBE_STATUS_PROBED, NULL);
	set_status("free", TT_PROBE_STATUS_PROBED, NULL);
	allocate(0x100, 8);
	allocate(0x100, 8);
	cr_assert_eq(tt_analysis_report(stream.analysis, &report), 0);
	cr_expect_eq(report->coverage[TT_FIELD_REQUEST_PAIRING].status, TT_INFERRED);
	cr_expect_eq(report->coverage[TT_FIELD_BALANCED].status, TT_INFERRED);
	expect_field(BALANCED, TT_INFERRED, "allocated again");
}
