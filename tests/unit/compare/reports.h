/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "compare/evaluate.h"

/* Two windows with one second of ops each. In the second, a step takes twice as long. */
#define FAST_WORK                                                                        \
	"'summary': {'total_op_self_ns': 1e9, 'total_host_syncs': 0, 'total_waits': 0}," \
	"'ops': [{'name': 'mm', 'count': 100, 'self_ns': 9e8},"                          \
	"  {'name': 'gelu', 'count': 100, 'self_ns': 1e8}],"
#define SLOW_WORK                                                                         \
	"'summary': {'total_op_self_ns': 1e9, 'total_host_syncs': 50, 'total_waits': 0}," \
	"'ops': [{'name': 'erf', 'count': 100, 'self_ns': 1e8},"                          \
	"  {'name': 'mm', 'count': 50, 'self_ns': 9e8}],"
#define FAST FAST_WORK "'steps': [{'count': 100, 'total_ns': 1e9}],"
#define SLOW SLOW_WORK "'steps': [{'count': 50, 'total_ns': 1e9}],"

/* Saturated windows of one second. A step takes 10 ms, and 2.5 ms more for its stacks. */
#define PROBED(steps, mm, gelu, cost, share, quality)                                \
	"'summary': {'total_op_self_ns': 1e9, 'total_allocations': " steps "0,"      \
	"  'total_kernel_ns': " steps "e6},"                                         \
	"'steps': [{'count': " steps ", 'total_ns': 1e9, 'p50_ns': 1e7}],"           \
	"'ops': [{'name': 'mm', 'count': " steps ", 'self_ns': " mm "},"             \
	"  {'name': 'gelu', 'count': " steps ", 'self_ns': " gelu "}],"              \
	"'quality': {" quality "'events': 10000, 'estimated_overhead_ns': " cost "," \
	"  'estimated_overhead_share': " share "},"
#define STACKS "'took_stacks': true,"
#define PLAIN PROBED("100", "9e8", "1e8", "1e7", "0.01", "")
#define DEAR(quality) PROBED("80", "7.2e8", "2.8e8", "2.1e8", "0.21", quality)
#define WITH_STACKS DEAR(STACKS)
#define WITH_STACKS_AND_SLOWER PROBED("20", "9e8", "7e7", "5e7", "0.05", STACKS)

#define CUT_FIELD(name) "'" name "': {'status': 'partial', 'reason': '" TT_CUT_SHORT "'}"
#define CUT                                                            \
	"'coverage': {" CUT_FIELD("total_wallclock_ns") "," CUT_FIELD( \
		"total_op_self_ns") "," CUT_FIELD("total_host_syncs") "},"

/*
 * A report with the keys of @parts, which has ' for " and a comma after each. Unless it gives the
 * coverage, all is exact.
 */
struct tt_saved_report report_of(const char *parts);

struct expected {
	const char *rule;
	enum tt_outcome outcome;
	const char *explanation; /* a part of it */
};

/* Of the reports with those parts; @before_text is NULL for no diff. */
void expect_outcomes(const char *before_text, const char *after_text, bool allow_partial,
		     const struct expected *cases);

#define EXPECT(before, after, allow_partial, ...)     \
	expect_outcomes(before, after, allow_partial, \
			(const struct expected[]){ __VA_ARGS__, { 0 } })
