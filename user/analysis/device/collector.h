/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a collector inside the target reports: runs on the device, and its own state. */
#pragma once

#include "analysis/core/call.h"
#include "trace/collector.h"

/* Takes a hit of a collector's site. Its hooks are instants, and may come outside a capture. */
int tt_collector_put(const struct tt_hit *hit, const struct tt_known_site *site);

/* The process has a collector, but the probes that would start it are not there. */
void tt_collector_unprobed(struct tt_process *process, const char *reason);

/* The collector was asked to start, and has said nothing. */
void tt_collector_silent(struct tt_process *process);

/* Nothing more can come from it in this capture. */
void tt_collector_settle(struct tt_process *process);
