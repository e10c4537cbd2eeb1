/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/figures.h"

#include <math.h>
#include <stdio.h>

#include "compare/query.h"

static struct tt_figure format_magnitude(enum tt_unit unit, double value)
{
	uint64_t whole = value < 0x1p64 ? (uint64_t)round(value) : UINT64_MAX;
	struct tt_figure figure;

	if (unit == TT_UNIT_VERDICT)
		return whole ? (struct tt_figure){ "true" } : (struct tt_figure){ "false" };
	if (unit == TT_UNIT_TIME)
		return tt_format_duration(whole);
	if (unit == TT_UNIT_BYTES)
		return tt_format_bytes(whole);
	if (value >= 100 || value == (double)whole)
		return tt_format_count(whole);
	snprintf(figure.text, sizeof(figure.text), "%.3g", value);
	return figure;
}

struct tt_figure tt_format_amount(enum tt_unit unit, double value)
{
	return value < 0 ? tt_format_difference(unit, value) : format_magnitude(unit, value);
}

struct tt_figure tt_format_difference(enum tt_unit unit, double difference)
{
	struct tt_figure figure;

	snprintf(figure.text, sizeof(figure.text), "%c%.30s", difference < 0 ? '-' : '+',
		 format_magnitude(unit, fabs(difference)).text);
	return figure;
}

struct tt_figure tt_format_change(double before, double after)
{
	double change = tt_relative_change(before, after);
	struct tt_figure figure;

	if (change == 0)
		return (struct tt_figure){ "same" };
	if (isinf(change))
		return (struct tt_figure){ "from 0" };
	if (change >= 9)
		snprintf(figure.text, sizeof(figure.text), "%.0fx", change + 1);
	else
		snprintf(figure.text, sizeof(figure.text), "%+.1f%%", 100 * change);
	return figure;
}
