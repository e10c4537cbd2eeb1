/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Draws the findings, worst first, from the rest of a finished report. */
#pragma once

#include "model/report.h"

int tt_findings_draw(struct tt_report *report);
