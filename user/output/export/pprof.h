/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A report's sampled stacks and live heap as a pprof profile, which continuous profilers read. */
#pragma once

#include <stdio.h>

#include "model/report.h"

/* Fails only with -ENOMEM. Errors in writing stay in the stream. */
int tt_report_write_pprof(FILE *stream, const struct tt_report *report);
