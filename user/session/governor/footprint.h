/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Watches tensortap's own memory, which grows with a capture, against what is left where a target
 * draws on the same limit. A cgroup may be killed as a whole, so the target would go with it.
 */
#pragma once

#include "session/attach/probe_memory.h"

struct tt_footprint {
	struct tt_controller memory; /* our own; to be cleared */
	uint64_t before;	     /* what the process had without the session */
	uint64_t baseline;	     /* what the session had when there was last ample room */
	uint64_t with_sandboxes;     /* what all had when room became short; 0 while it is ample */
	uint64_t checked_at;
};

void tt_footprint_open(struct tt_footprint *footprint);

/* At the start of a capture: what attaching took is no growth. */
void tt_footprint_set_baseline(struct tt_footprint *footprint);

/* Once for each measurement of @probes. -ENOMEM if the capture has to end. */
int tt_footprint_check(struct tt_footprint *footprint, struct tt_probe_memory *probes,
		       struct tt_error *error);
