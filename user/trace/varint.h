/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes and reads numbers as a trace file holds them, which is LEB128. */
#pragma once

#include "base/vector.h"

#define TT_MAX_VARINT 10

typedef TT_VECTOR(uint8_t) tt_buffer;

/* The caller has reserved the room. */
static inline void tt_buffer_put(tt_buffer *bytes, uint64_t number)
{
	uint8_t *next = bytes->items + bytes->count;

	for (; number >= 0x80; number >>= 7)
		*next++ = number | 0x80;
	*next++ = number;
	bytes->count = next - bytes->items;
}

/* Folds the sign into the lowest bit, so that a small step either way is a small number. */
static inline void tt_buffer_put_step(tt_buffer *bytes, uint64_t *last, uint64_t number)
{
	uint64_t step = number - *last;

	tt_buffer_put(bytes, step << 1 ^ -(step >> 63));
	*last = number;
}

static inline void tt_buffer_append(tt_buffer *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(bytes->items + bytes->count, data, size);
	bytes->count += size;
}

/* A read that fails gives 0 and sets @failed, so that one check can serve many reads. */
struct tt_cursor {
	const uint8_t *next, *end;
	bool failed;
};

static inline size_t tt_cursor_left(const struct tt_cursor *cursor)
{
	return cursor->end - cursor->next;
}

uint64_t tt_cursor_get_any(struct tt_cursor *cursor, uint64_t most);

/* The same, with a short way for numbers of one or two bytes, which nearly all are. */
static inline uint64_t tt_cursor_get(struct tt_cursor *cursor, uint64_t most)
{
	const uint8_t *next = cursor->next;
	uint64_t number;

	if (tt_cursor_left(cursor) < 2)
		return tt_cursor_get_any(cursor, most);
	number = *next++;
	if (number & 0x80)
		number = (number & 0x7f) | (uint64_t)*next++ << 7;
	if (number > TT_MIN(most, TT_BIT(14) - 1))
		return tt_cursor_get_any(cursor, most);
	cursor->next = next;
	return number;
}

static inline uint64_t tt_cursor_get_step(struct tt_cursor *cursor, uint64_t *last)
{
	uint64_t folded = tt_cursor_get(cursor, UINT64_MAX);

	return *last += folded >> 1 ^ -(folded & 1);
}

/* The next @size bytes, as a cursor of their own. */
static inline struct tt_cursor tt_cursor_take(struct tt_cursor *cursor, size_t size)
{
	const uint8_t *start = cursor->next;

	if (size > tt_cursor_left(cursor))
		cursor->failed = true;
	else
		cursor->next += size;
	return (struct tt_cursor){ start, cursor->next, cursor->failed };
}
