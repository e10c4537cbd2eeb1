/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For --device-timing: finds the collector, the library that times CUDA kernels in a target. */
#pragma once

#include "base/error.h"

/* Makes the commands that are launched from now on load the collector. */
int tt_device_timing_prepare(struct tt_error *error);
