/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "session/process/process_table.h"

/* Tells the trace how long the cgroup of each process has been throttled, if it has a CPU quota. */
int tt_throttling_sample(struct tt_process_table *family);
