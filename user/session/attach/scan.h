/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "session/process/tracee.h"

/*
 * Links whatever is mapped and not yet linked, and unlinks what is gone or has been rewritten.
 * It ran unseen from @blind_since, unless that is 0.
 */
int tt_tracee_scan(struct tt_tracer *tracer, struct tt_tracee *tracee, uint64_t blind_since,
		   struct tt_error *error);

/* A quick look, good if all that it has mapped since its last scan has gone through arrivals.h. */
bool tt_tracee_needs_scan(const struct tt_tracee *tracee);

/* The part of a scan that stacks need for any new code, probed or not. */
int tt_tracee_learn_code(struct tt_tracer *tracer, struct tt_tracee *tracee);
