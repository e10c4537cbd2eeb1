/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copies the stack of a thread that a poll has found off its CPU, without stopping it. */
#pragma once

#include "base/map.h"
#include "session/sampling/pipeline.h"

/* All but the pipeline start as zeros. */
struct tt_outside {
	struct tt_pipeline *pipeline;
	struct tt_record *whole;
	/* The keys of the code objects that the namer has been sent. It may drop them in time. */
	struct tt_map sent_codes;
};

/*
 * Completes a record that has only registers, until the next call. Returns NULL if the thread has
 * run since the poll, so that the copy may be torn. @python may be NULL.
 */
const struct tt_record *tt_outside_read(struct tt_outside *outside, const struct tt_record *record,
					const struct tt_python *python);

void tt_outside_clear(struct tt_outside *outside);
