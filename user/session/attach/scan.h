/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps one process's links in step with what it has mapped. */
#pragma once

#include "session/attach/tracer.h"

/*
 * Links whatever is mapped and not yet linked, and unlinks what is gone or has been rewritten.
 * It ran unseen from @blind_since, unless that is 0.
 */
int tt_scan(struct tt_tracer *tracer, struct tt_tracee *tracee, uint64_t blind_since,
	    struct tt_error *error);

/* A quick look, good if pending_files.h was told of all that it mapped since its last scan. */
bool tt_scan_is_needed(const struct tt_tracee *tracee);

/* The part of a scan that stacks need for any new code, probed or not. */
int tt_scan_for_stacks(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* Whether a file that an earlier scan found has changed or is gone, or may be. */
bool tt_scan_has_stale_file(struct tt_tracee *tracee);
