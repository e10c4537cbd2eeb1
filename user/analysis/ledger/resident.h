/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the first and the last reading of what each process holds, and the trends in between. */
#pragma once

#include "analysis/core/process.h"

/*
 * Fills in the outlook of @row, whose lines are known, but for the time to the limit. A rise over
 * @served counts too. The name is a string of @report, which may be NULL.
 */
void tt_resident_fill_outlook(const struct tt_process *process, struct tt_interval served,
			      struct tt_ledger_row *row, struct tt_report *report);
