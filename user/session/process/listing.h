/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The processes that a monitor is told of: those with a runtime, each until it exits. */
#pragma once

#include "analysis/metrics_snapshot.h"
#include "target/container.h"

#define TT_MAX_LISTED 128

struct tt_process_table;

/* Of one tracee. All zeros is unlisted. */
struct tt_listing {
	bool has_runtime, listed;
	struct tt_times before; /* the session's, when it was first found to have a runtime */
	struct tt_container container;
	uint64_t limit_bytes, limit_read_at;
};

/* After a scan, so that a process's time counts from when its probes are in. */
void tt_listing_update(struct tt_process_table *family, const struct tt_analysis *analysis);

int tt_listing_snapshot(struct tt_process_table *family, const struct tt_analysis *analysis,
			struct tt_metrics_snapshot *tallies);
