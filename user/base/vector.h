/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A growing array. All zeros is empty. Growing it moves the items. */
#pragma once

#include <string.h>

#include "base/common.h"

#define TT_VECTOR(type)          \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

int tt_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for @wanted items in all. Returns 0 or -ENOMEM, as do push and extend. */
#define tt_vector_reserve(vector, wanted)                                        \
	((wanted) <= (vector)->capacity && (vector)->items                       \
		 ? 0                                                             \
		 : tt_vector_grow(&(vector)->items, &(vector)->capacity, wanted, \
				  sizeof(__typeof__(*(vector)->items))))

#define tt_vector_push(vector, ...)                     \
	(tt_vector_reserve(vector, (vector)->count + 1) \
		 ? -ENOMEM                              \
		 : ((vector)->items[(vector)->count++] = (__VA_ARGS__), 0))

/* Adds zeroed items until there are at least @wanted. */
#define tt_vector_extend(vector, wanted)                               \
	({                                                             \
		size_t wanted_ = (wanted);                             \
		int result_ = tt_vector_reserve(vector, wanted_);      \
		while (!result_ && (vector)->count < wanted_)          \
			memset(&(vector)->items[(vector)->count++], 0, \
			       sizeof(__typeof__(*(vector)->items)));  \
		result_;                                               \
	})

/* Appends one zeroed item, and returns it or NULL. */
#define tt_vector_add(vector) \
	(tt_vector_extend(vector, (vector)->count + 1) ? NULL : tt_vector_last(vector))

#define tt_vector_last(vector) (&(vector)->items[(vector)->count - 1])

/* Keeps the order of the rest. */
#define tt_vector_remove(vector, index)                                                     \
	do {                                                                                \
		size_t index_ = (index);                                                    \
		(vector)->count--;                                                          \
		memmove(&(vector)->items[index_], &(vector)->items[index_ + 1],             \
			((vector)->count - index_) * sizeof(__typeof__(*(vector)->items))); \
	} while (0)

#define tt_vector_sort(vector, compare)                                       \
	do {                                                                  \
		if ((vector)->count)                                          \
			qsort((vector)->items, (vector)->count,               \
			      sizeof(__typeof__(*(vector)->items)), compare); \
	} while (0)

/* In a sorted vector, leaves the first of each run of equal items, with the others added to it. */
#define tt_vector_merge(vector, compare, add)                                      \
	do {                                                                       \
		size_t kept_ = 0;                                                  \
		for (size_t i_ = 0; i_ < (vector)->count; i_++) {                  \
			__auto_type item_ = &(vector)->items[i_];                  \
			if (kept_ && !compare(&(vector)->items[kept_ - 1], item_)) \
				add(&(vector)->items[kept_ - 1], item_);           \
			else                                                       \
				(vector)->items[kept_++] = *item_;                 \
		}                                                                  \
		(vector)->count = kept_;                                           \
	} while (0)

/* In a sorted vector: an item that equals *@wanted, or NULL. */
#define tt_vector_search(vector, wanted, compare)                                                \
	((vector)->count                                                                         \
		 ? bsearch(wanted, (vector)->items, (vector)->count, sizeof(*(wanted)), compare) \
		 : NULL)

/* The first @index below @count at which @is_before turns false for good, or else @count. */
#define tt_bisect(index, count, is_before)                        \
	({                                                        \
		size_t low_ = 0;                                  \
		for (size_t high_ = (count); low_ < high_;) {     \
			size_t index = low_ + (high_ - low_) / 2; \
			if (is_before)                            \
				low_ = index + 1;                 \
			else                                      \
				high_ = index;                    \
		}                                                 \
		low_;                                             \
	})

#define tt_vector_each(item, vector)                                                               \
	for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count; \
	     item++)

/* For items that == compares. */
#define tt_vector_contains(vector, wanted)                                 \
	({                                                                 \
		bool found_ = false;                                       \
		for (size_t i_ = 0; !found_ && i_ < (vector)->count; i_++) \
			found_ = (vector)->items[i_] == (wanted);          \
		found_;                                                    \
	})

#define tt_vector_clear(vector)                           \
	do {                                              \
		tt_free(&(vector)->items);                \
		(vector)->count = (vector)->capacity = 0; \
	} while (0)

/* For comparison functions: negative, zero or positive, without overflow. */
#define TT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
