/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One figure over time, in bounded memory. All zeros is empty. */
#pragma once

#include "model/report.h"

#define TT_SERIES_POINTS 128

/* A monitor runs for weeks, and is asked what grows now. */
#define TT_MONITOR_HISTORY (1800 * TT_SECOND)

/* A point is the lowest of @stride readings, so that what is merely in flight does not show. */
struct tt_series {
	struct tt_series_point {
		uint64_t time; /* of its first reading */
		int64_t bytes;
		int64_t high; /* the highest of them */
	} points[TT_SERIES_POINTS];
	size_t count;
	uint64_t stride, readings; /* the latter in the last point */
	struct tt_series_point last;
};

/* Times must not fall. */
void tt_series_add(struct tt_series *series, uint64_t time, int64_t bytes);

/* In bytes a second, by least squares. */
int64_t tt_series_slope(const struct tt_series *series);

/* Drops the points from before @time, but for the last. */
void tt_series_forget(struct tt_series *series, uint64_t time);

/* The time of the last point at which it was at its highest. */
uint64_t tt_series_peak_time(const struct tt_series *series);

/* As it stood at @time. */
struct tt_series tt_series_until(const struct tt_series *series, uint64_t time);

/* Whether it has enough points in @span to show a rise. */
bool tt_series_is_dense(const struct tt_series *series, struct tt_interval span);

/* By how much it has risen in @span for good, if it kept rising to the end of that; else 0. */
int64_t tt_series_rise(const struct tt_series *series, struct tt_interval span);

/* By how much its peak in the second half of @span exceeds that in the first. */
int64_t tt_series_peak_rise(const struct tt_series *series, struct tt_interval span);

/* What a line that never falls gained in each period of @span. */
struct tt_gains tt_series_gains(const struct tt_series *series, struct tt_interval span);
