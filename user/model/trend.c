/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* docs/reference/findings.md states these thresholds. */
#include "model/trend.h"

#include "base/vector.h"

#define LEAST_BURSTS 3
#define MOST_BYTES 1e18

static uint64_t period_length(const struct tt_gains *gains)
{
	return (gains->end_ns - gains->start_ns) / TT_PERIODS + 1;
}

static size_t period_of(const struct tt_gains *gains, uint64_t time)
{
	time = TT_MIN(TT_MAX(time, gains->start_ns), gains->end_ns);
	return (time - gains->start_ns) / period_length(gains);
}

void tt_gains_add(struct tt_gains *gains, uint64_t time, uint64_t bytes)
{
	if (time >= gains->start_ns && time <= gains->end_ns)
		gains->bytes[period_of(gains, time)] += (float)bytes;
}

void tt_gains_spread(struct tt_gains *gains, uint64_t since, uint64_t until, uint64_t bytes)
{
	size_t first = period_of(gains, since), end = TT_MAX(period_of(gains, until), first + 1);

	for (size_t period = first; period < end && since <= gains->end_ns; period++)
		gains->bytes[period] += (float)bytes / (float)(end - first);
}

void tt_gains_merge(struct tt_gains *sum, const struct tt_gains *part)
{
	if (!part->end_ns)
		return;
	sum->start_ns = part->start_ns;
	sum->end_ns = part->end_ns;
	for (size_t period = 0; period < TT_PERIODS; period++)
		sum->bytes[period] += part->bytes[period];
}

static int compare_descending(const void *left, const void *right)
{
	return TT_COMPARE(*(const float *)right, *(const float *)left);
}

/* So that one or two large steps, such as a warm-up, neither make a trend nor hide one. */
static void cap_steps(float *bytes, size_t count)
{
	float sorted[TT_PERIODS];

	memcpy(sorted, bytes, count * sizeof(*bytes));
	qsort(sorted, count, sizeof(*sorted), compare_descending);
	for (size_t period = 0; period < count; period++)
		bytes[period] = TT_MIN(bytes[period], 2 * sorted[LEAST_BURSTS - 1]);
}

static double sum_of(const float *bytes, size_t from, size_t to)
{
	double sum = 0;

	while (from < to)
		sum += bytes[from++];
	return sum;
}

/*
 * Of the periods that gained a quarter of their even share. @end is one past the last of them. The
 * last sixteenth of the bytes is left out: a heap still creeps up after a cache has filled.
 */
struct rhythm {
	size_t first, end, longest_gap;
};

static struct rhythm rhythm_of(const float *bytes, size_t count, double total)
{
	struct rhythm rhythm = { 0 };
	double left = total;

	for (size_t period = 0; period < count && left > total / 16; period++) {
		left -= bytes[period];
		if (bytes[period] < total / (double)count / 4)
			continue;
		if (rhythm.end)
			rhythm.longest_gap = TT_MAX(rhythm.longest_gap, period - rhythm.end);
		else
			rhythm.first = period;
		rhythm.end = period + 1;
	}
	return rhythm;
}

int64_t tt_gains_trend(const struct tt_gains *gains, uint64_t since, uint64_t until)
{
	size_t from = period_of(gains, since), to = period_of(gains, until) + 1, count, length;
	float bytes[TT_PERIODS];
	struct rhythm rhythm;
	double total;

	if (to < from + LEAST_BURSTS)
		return 0;
	count = to - from;
	memcpy(bytes, &gains->bytes[from], count * sizeof(*bytes));
	cap_steps(bytes, count);
	total = sum_of(bytes, 0, count);
	rhythm = rhythm_of(bytes, count, total);
	length = rhythm.end - rhythm.first;
	/* It is too brief, or has only two bursts. */
	if (length * period_length(gains) < TT_SHORTEST_TREND || length < count / 2 ||
	    rhythm.longest_gap > length * 2 / 3)
		return 0;
	/* It has stopped: the next burst is overdue. */
	if (count - rhythm.end > TT_MAX(count * 3 / 16, rhythm.longest_gap * 5 / 4))
		return 0;
	/* It is levelling off. */
	if (sum_of(bytes, rhythm.first + length / 2, count) < total / 5)
		return 0;
	return (int64_t)TT_MIN(total, MOST_BYTES);
}

double tt_gains_share_since(const struct tt_gains *gains, uint64_t since)
{
	double total = sum_of(gains->bytes, 0, TT_PERIODS);

	if (since <= gains->start_ns || total <= 0)
		return 1;
	return sum_of(gains->bytes, period_of(gains, since) + 1, TT_PERIODS) / total;
}

bool tt_gains_dwindle(const struct tt_gains *gains, const struct tt_gains *work, uint64_t until)
{
	size_t count = period_of(gains, until) + 1;
	double rates[3];

	for (size_t third = 0; third < 3; third++) {
		size_t from = count * third / 3, to = count * (third + 1) / 3;
		double done = sum_of(work->bytes, from, to);

		if (done <= 0)
			return false;
		rates[third] = sum_of(gains->bytes, from, to) / done;
	}
	/* It must still fall at the end: a leak may follow a warm-up. */
	return rates[1] < rates[0] * 0.9 && rates[2] < rates[1] * 0.8 && rates[2] < rates[0] * 0.55;
}

bool tt_gains_have_gaps(const struct tt_gains *gains)
{
	double total = sum_of(gains->bytes, 0, TT_PERIODS);

	return rhythm_of(gains->bytes, TT_PERIODS, total).longest_gap >= TT_PERIODS / 8;
}

void tt_block_set_merge(struct tt_block_set *sum, const struct tt_block_set *part)
{
	if (!part->blocks)
		return;
	tt_gains_merge(&sum->gains, &part->gains);
	sum->least_bytes =
		sum->blocks ? TT_MIN(sum->least_bytes, part->least_bytes) : part->least_bytes;
	sum->most_bytes = TT_MAX(sum->most_bytes, part->most_bytes);
	sum->least_age_ns = TT_MAX(sum->least_age_ns, part->least_age_ns);
	sum->blocks += part->blocks;
}
