/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What changed from one report to another. */
#pragma once

#include "base/vector.h"
#include "compare/diff/memory_change.h"
#include "compare/diff/time_change.h"
#include "model/ops/steps.h"

/* One number of both reports. */
struct tt_change {
	struct tt_selector selector;
	struct tt_pair by[TT_BASIS_COUNT]; /* unavailable where the selector allows no such basis */
	bool by_probes[TT_BASIS_COUNT];	   /* their different cost could explain it */
	bool by_waits[TT_BASIS_COUNT];	   /* so could the error of the waits that were taken off */
};

enum tt_presence {
	TT_IN_BOTH,
	TT_APPEARED,
	TT_VANISHED,
	TT_UNSEEN, /* one side has it, and the other could not have seen it */
};

/* A label, a layer, an op or a kernel, with the time by which its like are compared. */
struct tt_row_change {
	const char *name;
	const cJSON *before, *after; /* the rows of that name; one may be NULL */
	enum tt_presence presence;
	struct tt_change count, time;
	struct tt_change self; /* of an op: with its waits for a CPU and for the GIL */
	double time_weight, count_weight;
};

typedef TT_VECTOR(struct tt_change) tt_changes;
typedef TT_VECTOR(struct tt_row_change) tt_row_changes;

struct tt_side {
	const char *path;
	const struct tt_saved_report *report;
};

/* Set the sides, and leave the rest zero. The result borrows from their reports. */
struct tt_diff {
	struct tt_side before, after;
	struct tt_probing probing;
	struct tt_time_change time;
	struct tt_memory_change memory;
	struct tt_pair step_count;
	bool per_step;				     /* both sides have steps */
	tt_changes summary, steps;		     /* in the report's order */
	tt_changes tokens, phases[TT_PHASE_COUNT];   /* empty where neither side has any */
	tt_row_changes labels, layers, ops, kernels; /* largest change first */
	tt_row_changes shapes;			     /* the same; empty unless both took --shapes */
	tt_row_changes compilations, collectives;    /* likewise, summed over the processes */
};

int tt_diff_make(struct tt_diff *diff);
void tt_diff_clear(struct tt_diff *diff);

/* Not if a side is unavailable or a sum over only part of its time, or if the change is doubtful.
 */
bool tt_change_compares(const struct tt_change *change, enum tt_basis basis);
