/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The ledger, and the thresholds of the rules for growth. A tick is a tenth of a second. */
#include "../stream.h"
#include "base/clock.h"

#define MIB (INT64_C(1) << 20)
#define BASE (500 * MIB)
#define TICK (100 * TT_MILLISECOND)
#define ID(tick) (0x100000 + 0x100 * (uint64_t)(tick))

TestSuite(growth, .init = stream_open, .fini = stream_close);

struct load {
	int ticks;
	int until; /* the tick from which it serves, and nothing grows; 0 for none */
	int64_t kept, pooled, outside; /* bytes a tick */
	const char *allocator;	       /* of those that it keeps, if not the usual one */
	int step;		       /* ticks between two ends of a step; 0 for none */
	int evicts; /* the ticks in which it frees an older block for the one that it keeps */
	bool tiny;  /* those older blocks are */
	bool fills; /* the growth outside is of memory that was mapped before */
};

static void sample_filling(int64_t grown, int64_t mapped)
{
	struct tt_rss_item item = {
		stream.time, 2 * BASE + grown, BASE + grown, 4 * BASE, 1, 3 * BASE + mapped, 0
	};

	must_put(TT_ITEM_RSS, &item, NULL);
}

static void sample(int64_t grown)
{
	sample_filling(grown, grown);
}

static void serve(struct load load)
{
	int64_t grown = 0;

	sample(0);
	for (int tick = 0; tick < load.ticks; tick++) {
		stream.time += TICK;
		if (load.until) {
			allocate(ID(0) - 8, 64);
			release(ID(0) - 8);
		}
		if (!load.until || tick < load.until) {
			if (load.kept)
				call(load.allocator ?: "alloc", load.kept, 0, ID(tick));
			if (load.step && tick % load.step == load.step - 1)
				call("decode", 0, 0, 0);
			if (load.pooled)
				call("map", load.pooled, 0, ID(0) + 16 * MIB * tick);
			if (tick < load.evicts)
				release(ID(tick) + 8);
			grown += TT_MAX(load.kept, load.pooled) + load.outside;
			grown -= tick < load.evicts && !load.tiny ? load.kept : 0;
		}
		sample_filling(grown, load.fills ? 0 : grown);
	}
}

static const char *verdict(void)
{
	const struct tt_report *report = finish();

	cr_assert_leq(report->findings.count, 1);
	return report->findings.count ? report->findings.items[0].kind : "";
}

#define CASE(name, kind, ...)                        \
	Test(growth, name)                           \
	{                                            \
		serve((struct load){ __VA_ARGS__ }); \
		cr_assert_str_eq(verdict(), kind);   \
	}

CASE(a_site, "site_growth", .ticks = 31, .kept = MIB)
CASE(a_site_for_an_hour, "site_growth", .ticks = 36000, .kept = 1024)
CASE(a_site_briefly, "", .ticks = 29, .kept = 8 * MIB)
CASE(a_site_slightly, "", .ticks = 70, .kept = MIB / 10)
CASE(a_cache_that_fills, "", .ticks = 100, .until = 78, .kept = MIB)
CASE(a_site_beside_a_small_cache, "site_growth", .ticks = 100, .kept = MIB, .evicts = 40)
CASE(a_site_beside_a_large_cache, "", .ticks = 100, .kept = MIB, .evicts = 60)
CASE(a_site_beside_tiny_blocks, "site_growth", .ticks = 100, .kept = MIB, .evicts = 100,
     .tiny = true)
CASE(a_pool, "pool_growth", .ticks = 50, .pooled = MIB)
CASE(a_pool_briefly, "", .ticks = 29, .pooled = 8 * MIB)
CASE(a_pool_slightly, "", .ticks = 31, .pooled = MIB)
CASE(a_pool_that_warms_up, "", .ticks = 100, .until = 50, .pooled = 8 * MIB)
CASE(a_pool_with_its_tensors, "site_growth", .ticks = 50, .kept = MIB, .pooled = 3 * MIB)
CASE(outside, "outside_growth", .ticks = 50, .outside = MIB)
CASE(outside_briefly, "", .ticks = 29, .outside = 8 * MIB)
CASE(outside_slightly, "", .ticks = 31, .outside = MIB)
CASE(outside_at_first, "", .ticks = 100, .until = 78, .outside = 8 * MIB)

static void expect_doubt(const char *kind, const char *reason)
{
	const struct tt_report *report = finish();
	size_t unchecked = 0;

	cr_assert_eq(report->findings.count, 0);
	tt_vector_each(check, &report->checks)
		unchecked += !strcmp(check->kind, kind) && strstr(check->unseen, reason);
	cr_assert_eq(unchecked, 1);
}

Test(growth, a_cache_that_turns_over_is_not_passed_as_checked)
{
	serve((struct load){ .ticks = 100, .kept = MIB, .evicts = 100 });
	expect_doubt("site_growth", "full cache");
}

Test(growth, a_window_with_a_hole_is_not_passed_as_checked)
{
	for (int tick = 0; tick <= 100; tick++, stream.time += TICK)
		if (tick < 30 || tick > 70)
			sample(tick * MIB);
	expect_doubt("outside_growth", "no sample");
}

Test(growth, a_short_hole_hides_nothing)
{
	for (int tick = 0; tick <= 100; tick++, stream.time += TICK)
		if (tick < 38 || tick > 62)
			sample(tick * MIB);
	cr_assert_str_eq(verdict(), "outside_growth");
}

Test(growth, a_hole_is_no_pause_between_bursts)
{
	for (int tick = 0; tick <= 100; tick++, stream.time += TICK)
		if (tick < 20 || tick > 50)
			sample(TT_MIN(tick, 72) * MIB);
	cr_assert_str_eq(verdict(), "");
}

Test(growth, a_process_with_samples_does_not_answer_for_one_without)
{
	add_process(2, true);
	for (int tick = 0; tick <= 100; tick++, stream.time += TICK) {
		struct tt_rss_item idle = { stream.time, BASE, BASE, 4 * BASE, 2, BASE, 0 };

		must_put(TT_ITEM_RSS, &idle, NULL);
		if (tick < 30 || tick > 70)
			sample(tick * MIB);
	}
	expect_doubt("outside_growth", "no sample");
}

Test(growth, code_that_is_loaded_late_in_an_hour_leaves_too_few_samples)
{
	serve((struct load){ .ticks = 36000 });
	load_code();
	serve((struct load){ .ticks = 300, .outside = MIB });
	expect_doubt("outside_growth", "no sample");
}

Test(growth, one_block_that_grows_is_not_passed_as_checked)
{
	sample(0);
	for (int tick = 1; tick <= 50; tick++) {
		stream.time += TICK;
		allocate(ID(tick), tick * MIB);
		if (tick > 1)
			release(ID(tick - 1));
		sample(tick * MIB);
	}
	expect_doubt("site_growth", "did not keep growing at one site");
}

Test(growth, an_older_tensor_that_is_being_filled_is_no_growth)
{
	serve((struct load){ .ticks = 50, .outside = 8 * MIB, .fills = true });
	expect_doubt("outside_growth", "mapped before");
}

Test(growth, a_device_in_host_memory_is_no_growth)
{
	sample(0);
	for (int tick = 0; tick < 50; tick++) {
		stream.time += TICK;
		call("totals", 0, 0, 0);
		call("totals", 400 * MIB, 400 * MIB, 0);
		call("totals", 0, 0, 0);
		sample(8 * MIB * tick);
	}
	expect_doubt("outside_growth", "a device's memory");
}

Test(growth, a_new_process_may_be_loading_its_model)
{
	exec_process();
	serve((struct load){ .ticks = 190, .kept = MIB, .outside = 8 * MIB });
	cr_assert_str_eq(verdict(), "");
}

Test(growth, a_new_process_is_judged_in_the_end)
{
	exec_process();
	serve((struct load){ .ticks = 210, .kept = MIB });
	cr_assert_str_eq(verdict(), "site_growth");
}

Test(growth, partial_coverage_blames_no_site)
{
	note_coverage(TT_FIELD_REQUEST_PAIRING, TT_PARTIAL, "some frees go unseen");
	serve((struct load){ .ticks = 50, .kept = MIB, .pooled = 8 * MIB, .outside = 8 * MIB });
	cr_assert_str_eq(verdict(), "process_growth");
}

Test(growth, requests_in_flight_at_the_edges_are_no_growth)
{
	release(ID(0));
	serve((struct load){ .ticks = 50 });
	for (int block = 1; block <= 20; block++)
		allocate(ID(block), 8 * MIB);
	sample(160 * MIB);
	cr_assert_str_eq(verdict(), "");
	cr_assert_eq(finish()->ledger.items[0].lines[TT_LINE_TENSORS].unsized_frees, 1);
}

Test(growth, the_ledger_adds_up)
{
	const struct tt_ledger_row *row;

	serve((struct load){ .ticks = 200, .kept = MIB, .outside = 2 * MIB });
	row = finish()->ledger.items;
	cr_assert_eq(row->limit_bytes, 4 * BASE);
	cr_assert_eq(row->lines[TT_LINE_RSS].start, 2 * BASE);
	cr_assert_eq(row->lines[TT_LINE_RSS].peak, 2 * BASE + 600 * MIB);
	cr_assert_eq(row->lines[TT_LINE_TENSORS].end, 200 * MIB);
	cr_assert_eq(row->lines[TT_LINE_OUTSIDE].end, 400 * MIB);
	cr_assert_lt(llabs(row->lines[TT_LINE_OUTSIDE].slope - 20 * MIB), 1024);
	cr_assert_eq(row->lines[TT_LINE_POOL].basis, TT_LEDGER_UNKNOWN);
}

Test(growth, an_allocators_totals_are_absolute)
{
	const struct tt_ledger_line *lines;

	sample(0);
	call("totals", 30, 40, 0);
	call("totals", 10, 50, 0);
	cr_assert_eq(finish()->ledger.count, 2);
	lines = finish()->ledger.items[1].lines;
	cr_assert_eq(lines[TT_LINE_TENSORS].basis, TT_LEDGER_ABSOLUTE);
	cr_assert(lines[TT_LINE_TENSORS].peak == 30 && lines[TT_LINE_TENSORS].end == 10);
	cr_assert(lines[TT_LINE_POOL].start == 40 && lines[TT_LINE_POOL].end == 50);
}

Test(growth, without_steps_a_site_has_two_readings)
{
	serve((struct load){ .ticks = 50, .kept = MIB });
	cr_assert_str_eq(verdict(), "site_growth");
	cr_expect(strstr(finish()->findings.items[0].message, "or one long request"));
	cr_expect(strstr(finish()->findings.items[0].advice, "longer than any request"));
}

static void open_with_steps(void)
{
	/* clang-format off */
	stream_open_with(
		"{ 'name': 'model', 'modules': 'libmodel.so', 'probes': ["
		"{ 'symbol': 'decode', 'event': 'step', 'ok': 'ret == 0' },"
		"{ 'symbol': 'take', 'event': 'alloc', 'tier': 'request', 'size': 'arg0', 'id': 'ret' },"
		"{ 'symbol': 'give', 'event': 'free', 'tier': 'request', 'id': 'arg0' }] }");
	/* clang-format on */
}

TestSuite(stepped_growth, .init = open_with_steps, .fini = stream_close);

static void expect_one_long_step(void)
{
	serve((struct load){ .ticks = 50, .kept = MIB, .allocator = "take" });
	expect_doubt("site_growth", "no step has ended since");
}

Test(stepped_growth, a_step_from_before_the_window_is_no_growth)
{
	expect_one_long_step();
	cr_expect_eq(finish()->steps.count, 0);
}

Test(stepped_growth, a_step_that_is_still_open_is_no_growth)
{
	call("decode", 0, 0, 0);
	enter("decode", OUTER, 0);
	expect_one_long_step();
}

Test(stepped_growth, blocks_that_outlive_steps_are_found)
{
	serve((struct load){ .ticks = 50, .kept = MIB, .allocator = "take", .step = 10 });
	cr_assert_str_eq(verdict(), "site_growth");
	cr_expect(strstr(finish()->findings.items[0].message, "one long request of several steps"));
}

Test(stepped_growth, blocks_that_outlive_a_failed_step_are_found)
{
	serve((struct load){ .ticks = 50, .kept = MIB, .allocator = "take" });
	call("decode", 0, 0, 1);
	cr_assert_str_eq(verdict(), "site_growth");
}

Test(stepped_growth, blocks_that_outlive_a_step_from_before_the_window_are_found)
{
	serve((struct load){ .ticks = 50, .kept = MIB, .allocator = "take" });
	leave("decode", OUTER, 0);
	cr_assert_str_eq(verdict(), "site_growth");
}

Test(stepped_growth, an_idle_runtime_excuses_no_other)
{
	serve((struct load){ .ticks = 50, .kept = MIB });
	cr_assert_str_eq(verdict(), "site_growth");
}
