/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whether two captures paid for different probes, and how much of a change that can explain. */
#pragma once

#include "compare/query.h"

enum tt_mismatch {
	TT_MISMATCH_STACKS = TT_BIT(0),
	TT_MISMATCH_DEVICE_TIMING = TT_BIT(1),
	TT_MISMATCH_OPS = TT_BIT(2),
	TT_MISMATCH_PACKS = TT_BIT(3),
	TT_MISMATCH_SHED_OPS = TT_BIT(4), /* a budget, for different shares of the time seen */
	TT_MISMATCH_PAUSES = TT_BIT(5),	  /* the same, with all probes out */
	TT_MISMATCH_SAMPLE_ONLY = TT_BIT(6),
	TT_MISMATCH_HEAP = TT_BIT(7),
	TT_MISMATCH_SHAPES = TT_BIT(8),
};

/* Borrows the reports. */
struct tt_probing {
	const struct tt_saved_report *before, *after;
	uint32_t mismatches; /* 0 if the two were probed alike */
};

struct tt_probing tt_probing_compare(const struct tt_saved_report *before,
				     const struct tt_saved_report *after);

/* The most time that a mismatch may have added to @report, which is one of the two. */
double tt_probing_unlike_ns(const struct tt_probing *probing, const struct tt_saved_report *report);

/* Whether the two are about as long, as they are when a time was set for both. */
bool tt_windows_are_alike(const struct tt_saved_report *before,
			  const struct tt_saved_report *after);

struct tt_probing_text {
	char text[512];
};

/* What differs, and what each side paid; "" if nothing does. It has no text of a target's. */
struct tt_probing_text tt_probing_describe(const struct tt_probing *probing);

/* What a figure might have been without probes. */
struct tt_bounds {
	double low, high;
};

struct tt_pair_bounds {
	struct tt_bounds before, after;
};

/* Each is just its value, unless a mismatch bears on the figure. */
struct tt_pair_bounds tt_probing_bounds(const struct tt_probing *probing,
					const struct tt_selector *selector,
					const struct tt_pair *pair);
