/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Quantities as people type and read them. A parser fails with -EINVAL or -ERANGE. */
#pragma once

#include "base/error.h"

/* "1.5s", "500 ms", "1m30s", or a bare number of seconds. */
int tt_parse_duration(const char *text, uint64_t *nanoseconds, struct tt_error *error);

/* "64M", "64mb" and "64 MiB" are the same: every unit is a power of 1024. */
int tt_parse_size(const char *text, uint64_t *bytes, struct tt_error *error);

/* "2%", or a bare "2", gives 0.02. */
int tt_parse_percentage(const char *text, double *fraction, struct tt_error *error);

/* Returned by value, so that tt_format_bytes(size).text can be an argument of printf(). */
struct tt_figure {
	char text[32];
};

struct tt_figure tt_format_duration(uint64_t nanoseconds);	 /* "1.25 ms", "2m 05s" */
struct tt_figure tt_format_bytes(uint64_t bytes);		 /* "1.50 MiB" */
struct tt_figure tt_format_flop_rate(double per_second);	 /* "1.25 GFLOP/s" */
struct tt_figure tt_format_count(uint64_t count);		 /* "1,234,567": never rounded */
struct tt_figure tt_format_share(uint64_t part, uint64_t whole); /* "12.5%" */

/* printf() of one number, with a decimal point whatever locale the library's caller has set. */
struct tt_figure tt_format_real(const char *format, ...) TT_PRINTF(1, 2);

static inline const char *tt_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
