/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells in which of a thread's calls each of its samples fell. Calls and samples each come in
 * order, but by different rings, so either may be ahead.
 */
#pragma once

#include "base/vector.h"

#define TT_CALL_TAGS 3

struct tt_timed_call {
	uint64_t start, end;
	uint64_t tags[TT_CALL_TAGS]; /* whatever its owner wants back */
};

struct tt_timed_sample {
	uint64_t time, ns;
	uint32_t samples, stack;
	uint64_t site; /* see tt_stack_site_key() */
};

/* Those that wait for the other kind. All zeros is empty. */
struct tt_call_samples {
	TT_VECTOR(struct tt_timed_call) calls;
	TT_VECTOR(struct tt_timed_sample) samples;
	size_t first_call, first_sample;
};

/* Past a limit, these forget the oldest. They return 0 or -ENOMEM. */
int tt_call_samples_add_call(struct tt_call_samples *queues, const struct tt_timed_call *call);
int tt_call_samples_add_sample(struct tt_call_samples *queues,
			       const struct tt_timed_sample *sample);

/* Takes the next sample whose call is known. Both are valid until something is added. */
bool tt_call_samples_next(struct tt_call_samples *queues, const struct tt_timed_call **call,
			  const struct tt_timed_sample **sample);

void tt_call_samples_clear(struct tt_call_samples *queues);
