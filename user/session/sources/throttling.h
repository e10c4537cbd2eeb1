/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the trace how long the cgroup of each process has been throttled, if it has a CPU quota. */
#pragma once

#include "session/sources/source.h"

extern const struct tt_source_type tt_throttling_source;
