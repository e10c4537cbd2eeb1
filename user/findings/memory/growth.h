/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the rules for growing memory share. Each judges a process by its own rows of the ledger. */
#pragma once

#include "findings/rule.h"
#include "model/growth.h"

#define TT_LEAST_AT_A_SITE (8 << 20)
#define TT_MOST_GROWTH                                                            \
	(INT64_C(1) << 56) /* so that the sums of a damaged trace cannot overflow \
			    */
#define TT_LOADING_PER_SECOND (128 << 20)
#define TT_WEIGHTS_OVER_BIASES 64
#define TT_MANY_MAPPINGS 1000
#define TT_MANY_THREADS 128

#define TT_AGES_AT_END "the ages of live blocks are known only once the capture has ended"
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

/* Whether the process was still importing code or loading a model towards the end. */
bool tt_growth_is_loading(const struct tt_report *report, const struct tt_ledger_row *row);

/* Whether its program began in the window; and whether that, or new code, is too recent. */
bool tt_growth_is_new(const struct tt_report *report, const struct tt_ledger_row *row);
bool tt_growth_is_starting(const struct tt_report *report, const struct tt_ledger_row *row);

/* Whether it was watched for long enough after its start, as far as that can be told. */
bool tt_growth_is_judged(const struct tt_report *report, const struct tt_ledger_row *row);

/* Why growth, or that of tensors, could not be judged in some process; or "". */
const char *tt_growth_unjudged(const struct tt_report *report);
const char *tt_growth_tensors_unjudged(const struct tt_report *report);

/* Whether the finding is of tensors that pile up. */
bool tt_growth_is_of_tensors(const struct tt_finding_row *finding);

/* Whether an earlier rule has found growth in the process. */
bool tt_growth_is_explained(const struct tt_report *report, uint32_t pid);

/* Whether it has an allocator in the place of libc's. Those map far more than they need yet. */
bool tt_growth_maps_ahead(const struct tt_report *report, uint32_t pid);

/* Whether @rise is more than the filling of memory that the program had set aside before. */
bool tt_growth_is_in_new_memory(const struct tt_report *report, const struct tt_ledger_row *row,
				int64_t rise);

/* Adds a finding whose message goes on to say what grows, and how soon that meets a limit. */
int tt_growth_add(struct tt_check *check, const struct tt_ledger_row *row,
		  struct tt_finding_row finding, const char *format, ...) TT_PRINTF(4, 5);

static inline int64_t tt_peak_growth(const struct tt_ledger_line *line)
{
	return line->peak - line->start;
}
