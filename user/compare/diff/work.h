/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * How much each side of a diff got done. Two windows of a saturated server hold the same time, so
 * only the time for an amount of work can tell which is slower.
 */
#pragma once

#include "compare/saved_report.h"

enum tt_work_unit {
	TT_WORK_STEPS,
	TT_WORK_OPS,	/* the unit is what BEFORE did in its window */
	TT_WORK_RUNS,	/* each is a command that ran to its end */
	TT_WORK_WINDOW, /* the work is not known, and the unit is a nanosecond of the window */
};

struct tt_work_done {
	enum tt_work_unit unit;
	double before, after; /* above 0 */
	double error;	      /* of their ratio, as a share of it */
	bool stopped;	      /* BEFORE ran ops or steps, and AFTER none */
};

/* Both must have been sampled. Returns 0 or -ENOMEM. */
int tt_work_compare(struct tt_work_done *work, const struct tt_saved_report *before,
		    const struct tt_saved_report *after);

/* How long it was sampled, a budget's pauses included. */
double tt_sampled_span(const struct tt_saved_report *report);
