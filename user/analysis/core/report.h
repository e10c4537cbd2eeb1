/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes the report: the core's own part, and then the tables of the reducers. */
#pragma once

#include "analysis/core/stream.h"

/* @report is all zeros. */
int tt_report_fill(const struct tt_analysis *analysis, struct tt_report *report);
