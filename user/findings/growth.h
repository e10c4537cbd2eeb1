/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The rules for memory that grows. Each process is judged by its own rows of the ledger, and so by
 * its own coverage. docs/diagnosis.md has the thresholds.
 */
#pragma once

#include "findings/findings.h"

#define TT_SHORTEST_WINDOW (3 * TT_SECOND)
#define TT_LONGEST_LOADING (20 * TT_SECOND) /* of a model, after its code */
#define TT_LEAST_GROWTH (32 << 20)

/* growth_sites.c */
tt_rule tt_find_site_growth;

/* growth.c. The last is for what the others, which run before it, could not explain. */
tt_rule tt_find_pool_growth, tt_find_outside_growth, tt_find_process_growth;

/* Why growth could not be judged in some process; "" if it could in all that lasted. */
const char *tt_growth_unjudged(const struct tt_report *report);

/* Whether all blocks of @tier were followed, but for brief moments. */
bool tt_growth_is_followed(const struct tt_ledger_row *row, enum tt_tier tier);

/* The same for tensors, in every process that lasted. */
bool tt_growth_follows_tensors(const struct tt_report *report);

/* Of a row of host memory: whether its anonymous RSS can be judged, and whether that grows. */
bool tt_resident_is_judged(const struct tt_ledger_row *row);
bool tt_resident_grows(const struct tt_ledger_row *row);
