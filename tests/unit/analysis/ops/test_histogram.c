/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/histogram.h"

#include "../stream.h"

static int compare(const void *left, const void *right)
{
	return TT_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

Test(histogram, percentiles_are_within_two_percent)
{
	for (uint64_t seed = 0; seed < 64; seed++) {
		tt_cleanup(tt_histogram_clear) struct tt_histogram histogram = {};
		uint64_t values[200];

		seed_random(seed);
		for (size_t index = 0; index < TT_ARRAY_SIZE(values); index++) {
			values[index] = random_bits() >> random_below(seed + 1);
			if (tt_histogram_add(&histogram, values[index]))
				cr_assert_fail();
		}
		qsort(values, TT_ARRAY_SIZE(values), sizeof(*values), compare);
		for (unsigned int percent = 1; percent <= 100; percent += 7) {
			uint64_t found = tt_histogram_percentile(&histogram, percent);
			uint64_t truth = values[2 * percent - 1];

			cr_assert_leq(TT_MAX(found, truth) - TT_MIN(found, truth), truth / 50);
		}
	}
}

Test(histogram, one_value_is_every_percentile)
{
	tt_cleanup(tt_histogram_clear) struct tt_histogram histogram = {};

	cr_assert_eq(tt_histogram_percentile(&histogram, 50), 0);
	cr_assert_eq(tt_histogram_add(&histogram, 1000003), 0);
	cr_assert_eq(tt_histogram_percentile(&histogram, 50), 1000003);
	cr_assert_eq(tt_histogram_percentile(&histogram, 99), 1000003);
}

Test(histogram, an_op_has_its_median_and_its_tail, .init = stream_open, .fini = stream_close)
{
	for (int count = 0; count < 100; count++) {
		enter_op("op", OUTER);
		stream.time += count < 2 ? 29 : 9;
		leave_op(OUTER);
	}
	cr_assert_eq(op_row(finish(), "op")->p50_ns, 10);
	cr_assert_eq(op_row(finish(), "op")->p99_ns, 30);
}
