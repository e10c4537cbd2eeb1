/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lets a rule that knows what holds some tensors judge them as those of one site are judged. */
#pragma once

#include "findings/rule.h"

/* Whether @held has kept growing. @host is the row of host memory of the process of @row. */
bool tt_held_tensors_grow(const struct tt_report *report, const struct tt_ledger_row *row,
			  const struct tt_ledger_row *host, const struct tt_live_row *held);
