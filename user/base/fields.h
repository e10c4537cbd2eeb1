/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The summary's definition as a table, for code that treats all fields alike. */
#pragma once

#include "base/common.h"
#include "tensortap.h"

enum tt_field_kind {
	TT_KIND_DURATION,
	TT_KIND_COUNT,
	TT_KIND_PAIRING,
	TT_KIND_VERDICT,
};

struct tt_field_info {
	const char *name;
	enum tt_field_kind kind;
	size_t offset;
};

extern const struct tt_field_info tt_fields[TT_FIELD_COUNT];

/* The report of a truncated trace has these words in the reason of every field's coverage. */
#define TT_CUT_SHORT "the trace file is cut short"

#define TT_ALL_FIELDS (TT_BIT(TT_FIELD_COUNT) - 1)

/* In a set of fields, this stands for the heap, which the summary leaves out. Traces hold it. */
#define TT_HEAP_FIELD TT_BIT(31)
#define TT_HEAP_FREES_FIELD TT_BIT(30) /* beside it: blocks that were seen may be gone unseen */
