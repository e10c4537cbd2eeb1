/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The handshake with the collectors inside the targets. Neither call waits for long. */
#pragma once

#include "analysis/analysis.h"
#include "session/process/process_table.h"

/* Between attaching and opening the window: lets each collector start, or stand aside. */
int tt_collectors_await(struct tt_process_table *family, const struct tt_analysis *analysis);

/* Shuts the window, switches the collectors off, and takes their last records. */
int tt_collectors_finish(struct tt_process_table *family, const struct tt_analysis *analysis);
