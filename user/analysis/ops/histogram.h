/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives the percentiles of any number of durations, in bounded memory. */
#pragma once

#include "base/common.h"

#define TT_HISTOGRAM_BITS 5
#define TT_HISTOGRAM_ROWS (64 - TT_HISTOGRAM_BITS + 1)

/* 32 buckets to each power of two, so that a percentile is within 1.6%. All zeros is empty. */
struct tt_histogram {
	uint64_t count, least, most;
	uint64_t *rows[TT_HISTOGRAM_ROWS]; /* made on first use */
};

int tt_histogram_add(struct tt_histogram *histogram, uint64_t value);
int tt_histogram_merge(struct tt_histogram *sum, const struct tt_histogram *part);

/* The least value that at least @percent of all do not exceed; 0 if there is none. */
uint64_t tt_histogram_percentile(const struct tt_histogram *histogram, unsigned int percent);

/* How many values are less than 2 to the power of @bits, which is at least TT_HISTOGRAM_BITS. */
uint64_t tt_histogram_count_below(const struct tt_histogram *histogram, unsigned int bits);

void tt_histogram_clear(struct tt_histogram *histogram);
