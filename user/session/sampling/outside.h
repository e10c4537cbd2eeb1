/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copies the stack of a thread that a poll has found off its CPU, without stopping it. */
#pragma once

#include "session/sampling/pipeline.h"
#include "symbols/python_walk.h"

/* Room for a record with the largest stack. */
#define TT_MAX_SAMPLE_SIZE                                                                     \
	(sizeof(struct tt_record) + sizeof(struct tt_reading) + sizeof(struct tt_stack_copy) + \
	 TT_MAX_STACK_COPY)

/*
 * Makes @whole of a record that has only registers. Returns false if the thread has run since the
 * poll, so that the copy may be torn. @python may be NULL.
 */
bool tt_outside_read(struct tt_sampler *sampler, const struct tt_record *record,
		     const struct tt_python *python, const struct tt_code_store *store,
		     struct tt_record *whole);
