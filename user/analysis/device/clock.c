/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/clock.h"

static bool is_reached(const struct tt_point *point)
{
	return point->progress.items <= point->stream->completed.items;
}

/* Points that are reached say nothing, and are dropped so that a clock stays short. */
static int advance(tt_clock *clock, struct tt_point point)
{
	if (is_reached(&point))
		return 0;
	for (size_t i = clock->count; i--;) {
		struct tt_point *known = &clock->items[i];

		if (known->stream == point.stream) {
			if (point.progress.items > known->progress.items)
				*known = point;
			return 0;
		}
		if (is_reached(known))
			*known = clock->items[--clock->count];
	}
	return tt_vector_push(clock, point);
}

int tt_clock_join(tt_clock *clock, const tt_clock *other)
{
	if (clock == other)
		return 0;
	tt_vector_each(point, other)
		if (advance(clock, *point))
			return -ENOMEM;
	return 0;
}

int tt_clock_join_stream(tt_clock *clock, struct tt_stream *stream)
{
	return tt_clock_join(clock, &stream->after)
		       ?: advance(clock, (struct tt_point){ stream, stream->submitted });
}

bool tt_clock_is_reached(const tt_clock *clock)
{
	tt_vector_each(point, clock)
		if (!is_reached(point))
			return false;
	return true;
}

void tt_clock_trim(tt_clock *clock)
{
	for (size_t i = clock->count; i--;)
		if (is_reached(&clock->items[i]))
			clock->items[i] = clock->items[--clock->count];
}

struct tt_progress tt_clock_reach(const tt_clock *clock)
{
	struct tt_progress news = { 0 };

	tt_vector_each(point, clock) {
		struct tt_stream *stream = point->stream;

		if (is_reached(point))
			continue;
		stream->ends += point->progress.items - stream->completed.items;
		news.items += point->progress.items - stream->completed.items;
		news.callbacks += point->progress.callbacks - stream->completed.callbacks;
		news.kernels += point->progress.kernels - stream->completed.kernels;
		stream->completed = point->progress;
	}
	return news;
}
