/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Readings of what a process holds, and the outlook that the ledger draws from them. */
#include "../stream.h"
#include "base/clock.h"

#define MIB (UINT64_C(1) << 20)
#define BASE (500 * MIB)
#define HEADROOM (1000 * MIB)
#define TICK (100 * TT_MILLISECOND)
#define TICKS 100

TestSuite(resident, .init = stream_open, .fini = stream_close);

static void put_header(uint32_t rows, uint64_t cgroup)
{
	struct tt_resident_item item = { .time = stream.time,
					 .process = stream.process,
					 .rows = rows,
					 .rss_bytes = BASE,
					 .cgroup = cgroup,
					 .headroom_bytes = HEADROOM };

	must_put(TT_ITEM_RESIDENT, &item, NULL);
}

static void put_row(enum tt_resident_kind kind, const char *name, uint64_t bytes)
{
	struct tt_resident_row_item item = { .process = stream.process,
					     .kind = kind,
					     .sizes = { .resident = bytes, .mapped = bytes } };

	must_put(TT_ITEM_RESIDENT_ROW, &item, name);
}

static void put_heap(uint64_t bytes, uint64_t cgroup)
{
	put_header(1, cgroup);
	put_row(TT_RESIDENT_HEAP, TT_MAIN_HEAP, bytes);
}

static void put_rss(uint64_t bytes)
{
	struct tt_rss_item item = { stream.time, bytes, bytes, 0, stream.process, bytes, 1 };

	must_put(TT_ITEM_RSS, &item, NULL);
}

static double seconds_left(const struct tt_report *report, size_t row)
{
	return (double)report->ledger.items[row].outlook.until_limit_ns / TT_SECOND;
}

Test(resident, a_reading_counts_only_when_it_is_whole)
{
	const struct tt_report *report;

	put_row(TT_RESIDENT_FILE, "/from/before/the/cut", MIB);
	put_heap(BASE, 0);
	stream.time += TICK;
	put_header(2, 0);
	put_row(TT_RESIDENT_HEAP, TT_MAIN_HEAP, 2 * BASE);
	report = finish();
	cr_assert_eq(report->resident.count, 1);
	cr_expect_eq(report->resident.items[0].end_bytes, BASE);
}

Test(resident, a_process_that_was_not_read_has_no_zeros)
{
	struct tt_resident_item item = { .time = stream.time, .process = stream.process };
	const struct tt_report *report;

	must_put(TT_ITEM_RESIDENT, &item, "its lock is taken");
	report = finish();
	cr_expect_eq(report->resident.count + report->resident_readings.count, 0);
	cr_expect_eq(report->domains[TT_DOMAIN_RESIDENT].status, TT_UNAVAILABLE);
	cr_expect(strstr(report->domains[TT_DOMAIN_RESIDENT].reason, "its lock is taken"));
}

Test(resident, two_readings_of_a_large_process_tell_the_kind)
{
	const struct tt_report *report;

	for (int tick = 0; tick <= TICKS; tick++, stream.time += TICK) {
		put_rss(BASE + tick * MIB);
		if (!(tick % TICKS))
			put_heap(BASE + tick * MIB, 0);
	}
	report = finish();
	cr_expect_eq(report->ledger.items[0].outlook.kind, TT_RESIDENT_HEAP);
	cr_expect_str_eq(report->ledger.items[0].outlook.name, TT_MAIN_HEAP);
	cr_expect_float_eq(seconds_left(report, 0), 100, 5);
}

Test(resident, a_step_is_no_growth)
{
	const struct tt_report *report;

	for (int tick = 0; tick <= TICKS; tick++, stream.time += TICK) {
		put_rss(tick < TICKS / 2 ? BASE : 2 * BASE);
		put_heap(tick < TICKS / 2 ? BASE : 2 * BASE, 0);
	}
	report = finish();
	cr_expect_eq(report->ledger.items[0].outlook.growth_bytes, 0);
	cr_expect_eq(report->ledger.items[0].outlook.until_limit_ns, 0);
}

Test(resident, processes_under_one_limit_reach_it_together)
{
	const struct tt_report *report;

	add_process(2, false);
	add_process(3, false);
	for (int tick = 0; tick <= TICKS; tick++, stream.time += TICK)
		for (stream.process = 1; stream.process <= 3; stream.process++) {
			put_rss(BASE + tick * MIB);
			put_heap(BASE + tick * MIB, stream.process == 3 ? 8 : 7);
		}
	stream.process = 1;
	report = finish();
	cr_expect_float_eq(seconds_left(report, 0), 50, 3);
	cr_expect_float_eq(seconds_left(report, 1), 50, 3);
	cr_expect_float_eq(seconds_left(report, 2), 100, 5);
}

Test(resident, processes_that_exit_in_numbers_keep_their_large_rows_and_their_sums)
{
	const struct tt_report *report;
	uint64_t bytes = 0;
	size_t rows = 0;

	for (uint32_t process = 2; process <= 20; process++) {
		add_process(process, true);
		stream.time += TICK;
		put_header(3, 0);
		put_row(TT_RESIDENT_HEAP, TT_MAIN_HEAP, BASE);
		put_row(TT_RESIDENT_FILE, "/lib/one.so", MIB);
		put_row(TT_RESIDENT_FILE, "/lib/two.so", 2 * MIB);
		end_process();
	}
	stream.process = 1;
	report = finish();
	tt_vector_each(row, &report->resident)
		if (row->pid == PID_OF(20)) {
			cr_expect_str_eq(row->name, rows++ ? TT_OTHER_ROWS : TT_MAIN_HEAP);
			bytes += row->end_bytes;
		}
	cr_expect_eq(rows, 2);
	cr_expect_eq(bytes, BASE + 3 * MIB);
}
