/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the snapshots that top and serve show, of each process until it exits. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/metrics_snapshot.h"
#include "session/attach/tracer.h"

#define TT_MAX_LISTED 128

/* All zeros is empty, and tt_map_clear() frees it. */
struct tt_monitor {
	struct tt_map processes; /* by number */
};

/* After a scan, so that a process's time counts from when its probes are in. */
int tt_monitor_update(struct tt_monitor *monitor, const struct tt_tracer *tracer,
		      const struct tt_analysis *analysis);

int tt_monitor_snapshot(struct tt_monitor *monitor, const struct tt_tracer *tracer,
			const struct tt_analysis *analysis, struct tt_metrics_snapshot *snapshot);
