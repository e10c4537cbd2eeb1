/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ledger/series.h"

#include "base/clock.h"

#define PARTS 5
#define LEAST_SHARE 16 /* each part must add one in so many of the whole rise */
#define STEEPEST 1e18

static void halve(struct tt_series *series)
{
	series->count /= 2;
	series->stride *= 2;
	for (size_t index = 0; index < series->count; index++) {
		const struct tt_series_point *pair = &series->points[2 * index];

		series->points[index] =
			(struct tt_series_point){ pair[0].time,
						  TT_MIN(pair[0].bytes, pair[1].bytes),
						  TT_MAX(pair[0].high, pair[1].high) };
	}
}

void tt_series_add(struct tt_series *series, uint64_t time, int64_t bytes)
{
	series->last = (struct tt_series_point){ time, bytes, bytes };
	if (series->readings < series->stride) {
		struct tt_series_point *point = &series->points[series->count - 1];

		point->bytes = TT_MIN(point->bytes, bytes);
		point->high = TT_MAX(point->high, bytes);
		series->readings++;
		return;
	}
	if (series->count == TT_SERIES_POINTS)
		halve(series);
	series->points[series->count++] = series->last;
	series->stride = series->stride ?: 1;
	series->readings = 1;
}

void tt_series_forget(struct tt_series *series, uint64_t time)
{
	size_t old = 0;

	while (old + 1 < series->count && series->points[old].time < time)
		old++;
	if (!old)
		return;
	series->count -= old;
	memmove(series->points, &series->points[old], series->count * sizeof(*series->points));
}

uint64_t tt_series_peak_time(const struct tt_series *series)
{
	const struct tt_series_point *peak = series->points;

	for (size_t index = 1; index < series->count; index++)
		peak = series->points[index].bytes >= peak->bytes ? &series->points[index] : peak;
	return peak->time;
}

struct tt_series tt_series_until(const struct tt_series *series, uint64_t time)
{
	struct tt_series earlier = *series;

	while (earlier.count > 1 && earlier.last.time > time)
		earlier.last = earlier.points[--earlier.count - 1];
	return earlier;
}

int64_t tt_series_slope(const struct tt_series *series)
{
	double count = (double)series->count, x = 0, y = 0, xx = 0, xy = 0, spread, slope;

	for (size_t index = 0; index < series->count; index++) {
		const struct tt_series_point *point = &series->points[index];
		double seconds = (double)(point->time - series->points[0].time) / TT_SECOND;
		double bytes = (double)(point->bytes - series->points[0].bytes);

		x += seconds;
		y += bytes;
		xx += seconds * seconds;
		xy += seconds * bytes;
	}
	spread = count * xx - x * x;
	slope = spread > 0 ? (count * xy - x * y) / spread : 0;
	return slope > -STEEPEST && slope < STEEPEST ? (int64_t)slope : 0;
}

/* The lowest point of each part, and then the lowest since. False if a part has no point. */
static bool find_floors(const struct tt_series *series, struct tt_interval span, int64_t *floors)
{
	uint64_t since = span.start_ns, width = (span.end_ns - since) / PARTS + 1;

	for (size_t part = 0; part < PARTS; part++)
		floors[part] = INT64_MAX;
	floors[PARTS] = series->last.bytes;
	for (size_t index = 0; index < series->count; index++) {
		const struct tt_series_point *point = &series->points[index];

		if (point->time >= since) {
			int64_t *floor =
				&floors[TT_MIN((point->time - since) / width, (uint64_t)PARTS)];

			*floor = TT_MIN(*floor, point->bytes);
		}
	}
	for (size_t part = 0; part < PARTS; part++)
		if (floors[part] == INT64_MAX)
			return false;
	return true;
}

bool tt_series_is_dense(const struct tt_series *series, struct tt_interval span)
{
	uint64_t previous = span.start_ns, longest_hole = 0;
	size_t points = 0;

	for (size_t index = 0; index < series->count; index++) {
		uint64_t time = series->points[index].time;

		if (time < span.start_ns || time > span.end_ns)
			continue;
		longest_hole = TT_MAX(longest_hole, time - previous);
		previous = time;
		points++;
	}
	return points > PARTS &&
	       TT_MAX(longest_hole, span.end_ns - previous) <= (span.end_ns - span.start_ns) / 3;
}

/* Noise seldom fakes this, however large it is. */
static int64_t steady_rise(const int64_t *floors)
{
	/* The last reading may hold work in flight, so it only confirms the rise. */
	int64_t rise = floors[PARTS - 1] - floors[0];

	for (size_t part = 0; part < PARTS; part++)
		if (floors[part + 1] - floors[part] <= TT_MAX(rise / LEAST_SHARE, (int64_t)0))
			return 0;
	return rise / (PARTS - 1) * PARTS;
}

/* The deep falls of a line: those of a sawtooth, or of noise. */
struct falls {
	int64_t deepest;
	size_t last;	  /* the point at the bottom of the last one */
	bool ever_higher; /* each ended above the one before */
};

static struct falls falls_from(const struct tt_series *series, size_t first)
{
	const struct tt_series_point *points = series->points;
	struct falls falls = { .last = first, .ever_higher = true };
	int64_t peak = points[first].bytes, bottom = INT64_MIN;

	for (size_t index = first; index < series->count; index++) {
		peak = TT_MAX(peak, points[index].bytes);
		falls.deepest = TT_MAX(falls.deepest, peak - points[index].bytes);
	}
	peak = points[first].bytes;
	for (size_t index = first; index < series->count; index++) {
		int64_t bytes = points[index].bytes;

		peak = TT_MAX(peak, bytes);
		if (peak - bytes <= falls.deepest / 2 ||
		    (index + 1 < series->count && points[index + 1].bytes < bytes))
			continue;
		falls.ever_higher &= bytes > bottom;
		falls.last = index;
		peak = bottom = bytes;
	}
	return falls;
}

/* A gain counts from when the line never fell below it again. */
static int64_t stepped_rise(const struct tt_series *series, struct tt_interval span)
{
	const struct tt_series_point *points = series->points;
	struct tt_gains gains = { .start_ns = span.start_ns, .end_ns = span.end_ns };
	int64_t floor = INT64_MAX, rise;
	struct falls falls;
	size_t first = 0;

	while (points[first].time < span.start_ns)
		first++;
	falls = falls_from(series, first);
	for (size_t index = series->count; index-- > first;) {
		int64_t bytes = points[index].bytes;

		/* What it has regained since the last fall may be the next tooth. */
		if (index > falls.last)
			bytes = TT_MAX(bytes - falls.deepest, points[falls.last].bytes);
		if (bytes < floor && floor != INT64_MAX)
			tt_gains_spread(&gains, points[index].time, points[index + 1].time,
					floor - bytes);
		floor = TT_MIN(floor, bytes);
	}
	rise = tt_gains_trend(&gains, span.start_ns, span.end_ns);
	return rise >= (falls.ever_higher ? falls.deepest / 2 : falls.deepest * 2) ? rise : 0;
}

int64_t tt_series_rise(const struct tt_series *series, struct tt_interval span)
{
	int64_t floors[PARTS + 1];

	span.start_ns = TT_MAX(span.start_ns, series->points[0].time);
	if (!tt_series_is_dense(series, span) || span.end_ns - span.start_ns < TT_SHORTEST_TREND)
		return 0;
	return (find_floors(series, span, floors) ? steady_rise(floors) : 0)
		       ?: stepped_rise(series, span);
}

int64_t tt_series_peak_rise(const struct tt_series *series, struct tt_interval span)
{
	uint64_t middle = span.start_ns + (span.end_ns - span.start_ns) / 2;
	int64_t peaks[2] = { series->points[0].high, series->last.bytes };

	for (size_t index = 0; index < series->count; index++) {
		int64_t *peak = &peaks[series->points[index].time >= middle];

		*peak = TT_MAX(*peak, series->points[index].high);
	}
	return peaks[1] - peaks[0];
}

struct tt_gains tt_series_gains(const struct tt_series *series, struct tt_interval span)
{
	struct tt_gains gains = { .start_ns = span.start_ns, .end_ns = span.end_ns };
	const struct tt_series_point *points = series->points;

	for (size_t index = 1; index < series->count; index++)
		tt_gains_spread(&gains, points[index - 1].time, points[index].time,
				points[index].bytes - points[index - 1].bytes);
	return gains;
}
