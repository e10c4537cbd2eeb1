/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Times the whole runs of a model. They enclose the other spans, and take no time from them. */
#pragma once

#include "analysis/core/call.h"

#define TT_MAX_STEP_KINDS 64 /* of one process and pack; then the class is "(other)" */

/* What the reducers that watch a step may know of it. */
struct tt_step {
	bool outermost; /* from its entry on: it lies in no other step of its pack */

	/* From its exit on. */
	bool slow;	      /* it took twice as long as is usual for its kind and its tokens */
	uint64_t kind_number; /* unique in the analysis; 0 if the step does not count */
	struct tt_step_kind kind;
	uint64_t tokens;    /* 0 if they are not known */
	uint64_t waited_ns; /* in syncs */
};

const struct tt_step *tt_step_of(const struct tt_call *call);

/* When a step of @pack last ended, however it did: 0 if none has. NULL if none could be seen. */
const uint64_t *tt_steps_last_end(const struct tt_process *process, uint32_t pack);

/* @kind, with strings of @report. */
struct tt_step_kind tt_step_kind_report(struct tt_step_kind kind, struct tt_report *report);
