/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Measures what a hit costs, which differs tenfold between machines: a hypervisor may or may not
 * intercept the trap of a single step. So tensortap probes two functions of its own, and times
 * them.
 */
#pragma once

#include "trace/trace.h"

#define TT_CALIBRATION_SITES 2

/* What the target pays on this machine. */
struct tt_hit_costs {
	struct tt_capture_begin_item hits; /* as the trace is told, but for the time */
	uint32_t moving_ns;		   /* for a breakpoint that goes in or comes out */
};

/* Opens the file with the two functions, which lie at @offsets. Or returns a negative errno. */
int tt_calibration_open(uint64_t offsets[TT_CALIBRATION_SITES]);

/* With both of them probed. */
struct tt_hit_costs tt_calibration_measure(void);
