/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Remembers answers, each of which holds for a range of addresses. */
#pragma once

#include "base/vector.h"

struct tt_answer_span {
	uint64_t start, end;
	void *answer;
};

/* Sorted and disjoint. All zeros is empty. */
typedef TT_VECTOR(struct tt_answer_span) tt_spans;

const struct tt_answer_span *tt_spans_find(const tt_spans *spans, uint64_t address);

/*
 * Adds a zeroed answer of @size bytes for @address, which must have none, and for as much of
 * @start to @end around it as has none. Returns NULL when memory runs out.
 */
const struct tt_answer_span *tt_spans_add(tt_spans *spans, uint64_t address, uint64_t start,
					  uint64_t end, size_t size);

void tt_spans_remove(tt_spans *spans, const struct tt_answer_span *span);
void tt_spans_clear(tt_spans *spans);
