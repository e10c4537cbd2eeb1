/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The lines of figures that top shows above every view. */
#pragma once

#include "cli/top/rate_tables.h"

/* @tables must have a report. */
void tt_totals_draw(struct tt_rate_tables *tables);
