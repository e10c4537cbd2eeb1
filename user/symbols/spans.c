/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/spans.h"

static size_t first_after(const tt_spans *spans, uint64_t address)
{
	return tt_bisect(i, spans->count, spans->items[i].start <= address);
}

const struct tt_answer_span *tt_spans_find(const tt_spans *spans, uint64_t address)
{
	size_t next = first_after(spans, address);

	return next && address < spans->items[next - 1].end ? &spans->items[next - 1] : NULL;
}

const struct tt_answer_span *tt_spans_add(tt_spans *spans, uint64_t address, uint64_t start,
					  uint64_t end, size_t size)
{
	struct tt_answer_span span = { TT_MIN(start, address), TT_MAX(end, address + 1), NULL };
	size_t next = first_after(spans, address);

	if (tt_vector_reserve(spans, spans->count + 1) || !(span.answer = calloc(1, size)))
		return NULL;
	if (next)
		span.start = TT_MAX(span.start, spans->items[next - 1].end);
	if (next < spans->count)
		span.end = TT_MIN(span.end, spans->items[next].start);
	memmove(spans->items + next + 1, spans->items + next,
		(spans->count++ - next) * sizeof(span));
	spans->items[next] = span;
	return &spans->items[next];
}

void tt_spans_remove(tt_spans *spans, const struct tt_answer_span *span)
{
	free(span->answer);
	tt_vector_remove(spans, span - spans->items);
}

void tt_spans_clear(tt_spans *spans)
{
	tt_vector_each(span, spans)
		free(span->answer);
	tt_vector_clear(spans);
}
