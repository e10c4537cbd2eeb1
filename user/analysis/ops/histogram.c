/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/histogram.h"

#define COLUMNS (1U << TT_HISTOGRAM_BITS)

/* Row 0 holds the values below COLUMNS, and each other row one power of two. */
static unsigned int row_of(uint64_t value)
{
	return value < COLUMNS ? 0 : 64 - TT_HISTOGRAM_BITS - __builtin_clzll(value);
}

static uint64_t middle_of(unsigned int row, unsigned int column)
{
	uint64_t width;

	if (!row)
		return column;
	width = UINT64_C(1) << (row - 1);
	return (COLUMNS + column) * width + width / 2;
}

int tt_histogram_add(struct tt_histogram *histogram, uint64_t value)
{
	unsigned int row = row_of(value);

	if (!histogram->rows[row])
		histogram->rows[row] = calloc(COLUMNS, sizeof(uint64_t));
	if (!histogram->rows[row])
		return -ENOMEM;
	histogram->rows[row][(row ? value >> (row - 1) : value) % COLUMNS]++;
	histogram->least = histogram->count ? TT_MIN(histogram->least, value) : value;
	histogram->most = TT_MAX(histogram->most, value);
	histogram->count++;
	return 0;
}

int tt_histogram_merge(struct tt_histogram *sum, const struct tt_histogram *part)
{
	for (unsigned int row = 0; row < TT_HISTOGRAM_ROWS; row++) {
		if (!part->rows[row])
			continue;
		sum->rows[row] = sum->rows[row] ?: calloc(COLUMNS, sizeof(uint64_t));
		if (!sum->rows[row])
			return -ENOMEM;
		for (unsigned int column = 0; column < COLUMNS; column++)
			sum->rows[row][column] += part->rows[row][column];
	}
	if (part->count)
		sum->least = sum->count ? TT_MIN(sum->least, part->least) : part->least;
	sum->most = TT_MAX(sum->most, part->most);
	sum->count += part->count;
	return 0;
}

uint64_t tt_histogram_percentile(const struct tt_histogram *histogram, unsigned int percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100, passed = 0;

	for (unsigned int row = 0; row < TT_HISTOGRAM_ROWS; row++) {
		for (unsigned int column = 0; histogram->rows[row] && column < COLUMNS; column++) {
			uint64_t middle = middle_of(row, column);

			passed += histogram->rows[row][column];
			if (passed >= rank)
				return TT_MAX(histogram->least, TT_MIN(middle, histogram->most));
		}
	}
	return 0;
}

uint64_t tt_histogram_count_below(const struct tt_histogram *histogram, unsigned int bits)
{
	uint64_t count = 0;

	for (unsigned int row = 0; row < row_of(UINT64_C(1) << bits); row++)
		for (unsigned int column = 0; histogram->rows[row] && column < COLUMNS; column++)
			count += histogram->rows[row][column];
	return count;
}

void tt_histogram_clear(struct tt_histogram *histogram)
{
	for (unsigned int row = 0; row < TT_HISTOGRAM_ROWS; row++)
		free(histogram->rows[row]);
	*histogram = (struct tt_histogram){};
}
