/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sampled stacks of a report in the format of pprof, which continuous profilers read too. */
#pragma once

#include <stdio.h>

#include "model/report.h"

/* Fails only with -ENOMEM. Errors in writing stay in the stream. */
int tt_report_write_pprof(FILE *stream, const struct tt_report *report);
