/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads what a collector inside the target reports: runs on the device, and its own state. */
#pragma once

#include "analysis/core/process.h"
#include "trace/collector.h"

/* What it last said of itself, in this capture. */
enum tt_collector_state tt_collector_state_of(const struct tt_process *process);
