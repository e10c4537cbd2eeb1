/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "../stream.h"

#define BASE UINT64_C(0x100000)
#define FAILED UINT64_MAX

#define map(start, length) call("map", length, 0, start)
#define unmap(start, length) call("unmap", start, length, 0)
#define pairing_status() (finish()->coverage[TT_FIELD_SEGMENT_PAIRING].status)

TestSuite(ranges, .init = stream_open, .fini = stream_close);

Test(ranges, lengths_are_whole_pages)
{
	map(BASE, PAGE + 1);
	map(BASE + 2 * PAGE, 1);
	unmap(BASE + 2 * PAGE, 7);
	expect_segments(.allocs = 2, .frees = 1, .live = 1, .bytes = 2 * PAGE);
	cr_assert_eq(pairing_status(), TT_EXACT);
}

Test(ranges, a_second_free_proves_nothing)
{
	map(BASE, PAGE);
	unmap(BASE, PAGE);
	unmap(BASE, PAGE);
	expect_segments(.allocs = 1, .frees = 2, .pre_window = 1);
}

Test(ranges, a_free_may_split_a_block)
{
	map(BASE, 4 * PAGE);
	unmap(BASE + PAGE, PAGE);
	expect_segments(.allocs = 1, .frees = 1, .live = 2, .bytes = 3 * PAGE);
	cr_assert_eq(pairing_status(), TT_INFERRED);
}

Test(ranges, a_free_may_cover_several_blocks)
{
	map(BASE, PAGE);
	map(BASE + 2 * PAGE, PAGE);
	unmap(BASE, 3 * PAGE);
	expect_segments(.allocs = 2, .frees = 1);
	cr_assert_eq(pairing_status(), TT_INFERRED);
}

Test(ranges, failed_calls_change_nothing)
{
	map(FAILED, PAGE);
	map(BASE, 4 * PAGE);
	call("unmap", BASE + PAGE, PAGE, FAILED);
	enter("remap", INNER, BASE, 4 * PAGE, 8 * PAGE);
	leave("remap", INNER, FAILED);
	expect_segments(.allocs = 1, .live = 1, .bytes = 4 * PAGE, .failed = 2);
	cr_assert_eq(pairing_status(), TT_EXACT);
}

Test(ranges, a_new_mapping_replaces_what_it_overlays)
{
	map(BASE, 2 * PAGE);
	map(BASE + PAGE, 2 * PAGE);
	expect_segments(.allocs = 2, .live = 2, .bytes = 3 * PAGE, .replaced = 1);
}

Test(ranges, a_remapping_is_a_free_and_an_allocation)
{
	map(BASE, PAGE);
	enter("remap", INNER, BASE, PAGE, 3 * PAGE);
	leave("remap", INNER, BASE);
	expect_segments(.allocs = 2, .frees = 1, .live = 1, .bytes = 3 * PAGE);
	cr_assert_eq(pairing_status(), TT_EXACT);
}

Test(ranges, another_thread_may_map_the_pages_before_their_free_returns)
{
	map(BASE, 2 * PAGE);
	enter("unmap", MIDDLE, BASE, 2 * PAGE);
	stream.thread = 2;
	map(BASE, PAGE);
	stream.thread = 1;
	leave("unmap", MIDDLE, 0);
	expect_segments(.allocs = 2, .frees = 1, .live = 1, .bytes = PAGE);
	cr_assert_eq(pairing_status(), TT_EXACT);
}

Test(ranges, each_tier_counts_its_own_layer)
{
	enter("alloc", OUTER, 10);
	map(BASE, PAGE);
	leave("alloc", OUTER, BASE);
	expect_requests(.allocs = 1, .live = 1, .bytes = 10);
	expect_segments(.allocs = 1, .live = 1, .bytes = PAGE);
}

/* The model notes, for each page, the call that mapped it. A block is a run of equal pages. */
static void check_against_page_table(uint64_t seed)
{
	struct figures expected = {};
	uint64_t owners[72] = {};

	stream_open();
	seed_random(seed);
	for (uint64_t step = 1; step <= 60; step++) {
		uint64_t first = 1 + random_below(64), count = 1 + random_below(6), blocks = 0;
		bool maps = random_below(2);

		for (uint64_t page = first; page < first + count; page++)
			blocks +=
				owners[page] && (page == first || owners[page] != owners[page - 1]);
		for (uint64_t page = first; page < first + count; page++)
			owners[page] = maps ? step : 0;
		if (maps) {
			map(first * PAGE, count * PAGE - random_below(PAGE));
			expected.allocs++;
			expected.replaced += blocks;
		} else {
			unmap(first * PAGE, count * PAGE - random_below(PAGE));
			expected.frees++;
			expected.pre_window += !blocks;
		}
	}
	for (size_t page = 1; page < TT_ARRAY_SIZE(owners); page++) {
		expected.live += owners[page] && owners[page] != owners[page - 1];
		expected.bytes += owners[page] ? PAGE : 0;
	}
	check_figures(TT_TIER_SEGMENT, &expected, "against the page table");
}

Test(ranges, random_calls_agree_with_a_page_table)
{
	for (uint64_t seed = 0; seed < 50; seed++)
		check_against_page_table(seed);
}
