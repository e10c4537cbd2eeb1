/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "analysis/analysis.h"
#include "session/process/process_table.h"

/* Tells the trace where the threads of each silent process stand. The ring must be drained. */
int tt_thread_dump_take(struct tt_process_table *family, const struct tt_analysis *analysis);
