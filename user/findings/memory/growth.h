/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the rules for growing memory share. Each judges a process by its own rows of the ledger. */
#pragma once

#include "findings/rule.h"
#include "model/growth.h"

#define TT_MAPPED_BEFORE                                                                       \
	"RSS grew in memory that was mapped before, as when an older tensor is being filled: " \
	"take a later window"

/* Whether all blocks of @tier were followed, but for brief moments. */
bool tt_growth_is_followed(const struct tt_ledger_row *row, enum tt_tier tier);

/* The same for tensors, or for the segments of a runtime that frees none. */
bool tt_growth_follows_tensors(const struct tt_ledger_row *row);

/* A launcher, or a child that was gone at once, has no say. */
bool tt_growth_holds_for_all(const struct tt_report *report,
			     bool (*holds)(const struct tt_ledger_row *row));

/* Why growth, or that of tensors, could not be judged in some process; or "". */
const char *tt_growth_unjudged(const struct tt_report *report);
const char *tt_growth_tensors_unjudged(const struct tt_report *report);

/* Whether an earlier rule has found growth in the process. */
bool tt_growth_is_explained(const struct tt_report *report, uint32_t pid);

static inline int64_t tt_peak_growth(const struct tt_ledger_line *line)
{
	return line->peak - line->start;
}
