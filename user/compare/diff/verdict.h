/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The answer of a diff in words: whether AFTER is slower, and in what. */
#pragma once

#include "base/units.h"
#include "compare/diff/time_change.h"

/* It may hold the name of an op or of a site, which comes from a target. */
struct tt_verdict_text {
	char text[1024];
};

struct tt_verdict_text tt_verdict_describe(const struct tt_time_change *change);

/* A time of @change, or where the work is not known, a share of the window. */
struct tt_figure tt_verdict_format(const struct tt_time_change *change, double value);

/* The distance between two such figures. That of two shares is in points. */
struct tt_figure tt_verdict_format_gap(const struct tt_time_change *change, double gap);
struct tt_figure tt_verdict_format_growth(const struct tt_time_change *change, double growth);

/* What its times are taken over, such as "per step". */
const char *tt_verdict_basis(const struct tt_time_change *change);
