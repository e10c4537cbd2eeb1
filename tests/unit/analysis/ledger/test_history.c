/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The curves of memory over time, and the size of the page that shows them. */
#include "analysis/ledger/history.h"

#include <stdio.h>

#include "../stream.h"
#include "base/clock.h"
#include "output/html/html.h"

#define MIB (UINT64_C(1) << 20)
#define RESIDENT (500 * MIB)
#define TICK (200 * TT_MILLISECOND)
#define ID(number) (0x100000 + 0x100 * (uint64_t)(number))

TestSuite(history, .init = stream_open, .fini = stream_close);

static void sample(void)
{
	struct tt_rss_item item = { stream.time, RESIDENT, RESIDENT, 0, stream.process, 0, 0 };

	must_put(TT_ITEM_RSS, &item, NULL);
	stream.time += TICK;
}

static const struct tt_curve_row *curve_of(const struct tt_report *report, enum tt_line line,
					   int32_t device)
{
	tt_vector_each(curve, &report->curves)
		if (curve->line == line && curve->place.device == device)
			return curve;
	return NULL;
}

Test(history, a_peak_between_samples_shows_and_the_end_is_what_is_live)
{
	const struct tt_curve_row *curve;

	sample();
	allocate(ID(0), 9 * MIB);
	release(ID(0));
	allocate(ID(1), MIB);
	sample();
	sample();
	allocate(ID(2), 2 * MIB);
	curve = curve_of(finish(), TT_LINE_TENSORS, -1);
	cr_assert_eq(curve->points.count, 4);
	cr_assert_eq(curve->points.items[0].high, 0);
	cr_assert_eq(curve->points.items[1].high, 9 * MIB);
	cr_assert_eq(curve->points.items[1].bytes, MIB);
	cr_assert_eq(curve->points.items[2].high, MIB);
	cr_assert_eq(curve->points.items[3].bytes, 3 * MIB);
}

Test(history, a_curve_breaks_between_captures_and_starts_from_nothing)
{
	const struct tt_curve_row *curve;

	sample();
	allocate(ID(0), MIB);
	sample();
	end_capture();
	stream.time += TT_SECOND;
	begin_capture();
	sample();
	curve = curve_of(finish(), TT_LINE_TENSORS, -1);
	cr_assert_eq(curve->points.count, 3);
	cr_assert_not(curve->points.items[1].after_gap);
	cr_assert(curve->points.items[2].after_gap);
	cr_assert_eq(curve->points.items[2].high, 0);
}

Test(history, a_gap_inside_a_slot_is_remembered)
{
	for (int capture = 0; capture < 4 * TT_CURVE_POINTS; capture++) {
		sample();
		end_capture();
		begin_capture();
	}
	const struct tt_curve_row *curve = curve_of(finish(), TT_LINE_RSS, -1);

	cr_assert_leq(curve->points.count, TT_CURVE_POINTS);
	for (size_t index = 0; index + 1 < curve->points.count; index++)
		cr_assert(curve->points.items[index].has_gap);
}

Test(history, each_device_has_its_curves_and_totals_replace_the_counts)
{
	const struct tt_report *report;

	sample();
	call("device_alloc", MIB, 0, ID(0));
	call("device_alloc", 2 * MIB, 1, ID(1));
	enter("totals", INNER, 70 * MIB, 90 * MIB, 1);
	leave("totals", INNER, 0);
	sample();
	report = finish();
	cr_assert_not(curve_of(report, TT_LINE_TENSORS, 0)->absolute);
	cr_assert_eq(tt_vector_last(&curve_of(report, TT_LINE_TENSORS, 0)->points)->bytes, MIB);
	cr_assert(curve_of(report, TT_LINE_TENSORS, 1)->absolute);
	cr_assert_eq(curve_of(report, TT_LINE_TENSORS, 1)->points.items[0].bytes, 70 * MIB);
	cr_assert_eq(curve_of(report, TT_LINE_POOL, 1)->points.items[0].bytes, 90 * MIB);
}

#define HOUR_TICKS 18000
#define OP_NAMES 6000
#define PROCESSES 10

/* In each tick, each process runs one op, which keeps as many KiB as the process's number. */
static void serve_for_an_hour(void)
{
	char name[64];

	for (uint32_t process = 2; process <= PROCESSES; process++)
		add_process(process, true);
	for (uint64_t tick = 0; tick < HOUR_TICKS; tick++) {
		snprintf(name, sizeof(name), "model::op_%u", (unsigned int)(tick % OP_NAMES));
		for (stream.process = 1; stream.process <= PROCESSES; stream.process++) {
			stream.time = 1000 + tick * TICK + stream.process * TT_MILLISECOND;
			enter_op(name, OUTER);
			allocate(ID(tick), UINT64_C(1024) * stream.process);
			stream.time += tick % OP_NAMES;
			leave_op(OUTER);
			if (tick == HOUR_TICKS / 3) {
				allocate(ID(HOUR_TICKS), 300 * MIB);
				release(ID(HOUR_TICKS));
			}
			sample();
		}
		if (tick % 10 == 0)
			must_put(TT_ITEM_MARK, &(struct tt_mark_item){ stream.time }, "batch");
	}
}

/* tests/kernel/test_html.py asks for the page, and looks at it in a browser. */
Test(history, an_hour_makes_a_small_page)
{
	const char *path = getenv("TENSORTAP_TEST_PAGE");
	FILE *page = path ? fopen(path, "w") : tmpfile();
	const struct tt_report *report;

	serve_for_an_hour();
	report = finish();
	cr_assert_eq(report->ops.count, OP_NAMES);
	cr_assert_eq(report->curves.count, 2 * PROCESSES);
	tt_vector_each(curve, &report->curves) {
		cr_assert_leq(curve->points.count, TT_CURVE_POINTS);
		cr_assert_geq(curve->points.count, TT_CURVE_POINTS / 2);
	}
	cr_assert_not_null(page);
	cr_assert_eq(tt_report_write_html(page, report), 0);
	cr_assert_lt(ftell(page), 600 * 1024);
	cr_assert_eq(fclose(page), 0);
}
