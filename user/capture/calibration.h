/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "capture/capture.h"

/*
 * What a hit costs differs tenfold between machines: a hypervisor may or may not intercept the
 * trap of a single step. So tensortap probes two functions of its own, and times them.
 */
#define TT_CALIBRATION_PROCESS 1
#define TT_CALIBRATION_SITE (TT_LAST_SITE - 1)

/* Links the two functions. Returns the link's descriptor, or a negative errno. */
int tt_calibration_link(struct tt_capture *capture);

struct tt_hit_costs tt_calibration_measure(void);
