/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The metrics that serve exports, in the text format of Prometheus. */
#pragma once

#include <stdio.h>

#include "analysis/metrics_snapshot.h"

#define TT_METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The names are stable: see docs/reference/metrics.md. */
void tt_metrics_write(const struct tt_metrics_snapshot *snapshot, FILE *stream);
