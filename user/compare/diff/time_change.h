/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Whether a slowdown is in ops, in other code or in waiting. It follows the threads that call the
 * model, where both sides have such threads: the time of all others grows with the window and not
 * with the work, and would look like a cause of every slowdown.
 */
#pragma once

#include "compare/diff/work.h"
#include "compare/probe_cost.h"
#include "model/time_spent.h"

/* Times are for a unit of the work. */
struct tt_time_pair {
	double before, after;
	double error; /* of their difference */
	bool notable; /* that is beyond the error, and beyond what two like runs differ by */
};

static inline double tt_time_growth(const struct tt_time_pair *pair)
{
	return pair->after - pair->before;
}

struct tt_site_change {
	const char *name;   /* an op, or the line that grew most in a function */
	unsigned int place; /* see struct tt_time_change */
	struct tt_time_pair time;
};

enum tt_verdict {
	TT_VERDICT_UNKNOWN, /* a side has no samples */
	TT_VERDICT_SAME,
	TT_VERDICT_SLOWER,
	TT_VERDICT_FASTER,
	TT_VERDICT_SHIFTED, /* time has moved, and the whole is no longer, or not known to be */
};

/* Beside those of enum tt_spent: threads that do not call the model, while they run. */
#define TT_SPENT_BACKGROUND TT_SPENT_COUNT

/* It borrows from the reports. */
struct tt_time_change {
	enum tt_verdict verdict;
	const char *unsampled; /* with TT_VERDICT_UNKNOWN: which side, in words */
	struct tt_work_done work;
	bool of_callers; /* else of all threads */
	struct tt_time_pair spent[TT_SPENT_BACKGROUND + 1];
	struct tt_time_pair whole;		/* that the verdict is about */
	TT_VECTOR(unsigned int) causes;		/* places in @spent, the chief one first */
	TT_VECTOR(struct tt_site_change) sites; /* those that grew notably, most first */
};

int tt_time_change_make(struct tt_time_change *change, const struct tt_probing *probing);
void tt_time_change_clear(struct tt_time_change *change);

/* Of a place in @spent: "ops", "other code" or "waiting"; its key in JSON; and its words. */
const char *tt_time_group(unsigned int place);
const char *tt_time_key(unsigned int place);
const char *tt_time_label(unsigned int place);
