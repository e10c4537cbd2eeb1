/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Starts and stops the collectors inside the targets. Neither call waits for long. */
#pragma once

#include "analysis/analysis.h"
#include "session/attach/tracer.h"

/* Between attaching and opening the window: lets each collector start, or stand aside. */
int tt_collectors_await(struct tt_tracer *tracer, const struct tt_analysis *analysis);

/* Shuts the window, switches the collectors off, and takes their last records. */
int tt_collectors_finish(struct tt_tracer *tracer, const struct tt_analysis *analysis);
