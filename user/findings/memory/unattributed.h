/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Words the findings about growth for which no line is blamed. */
#pragma once

#include "findings/memory/heap_view.h"

/*
 * Adds a finding about a @rise of the RSS that has no line. With --heap it says why not. Without,
 * it ends with the command that will find the line, which takes stacks for @tensors too.
 */
int tt_growth_add_unattributed(const struct tt_report *report, struct tt_check *check,
			       const struct tt_ledger_row *row, int64_t rise, bool tensors,
			       const char *message);
