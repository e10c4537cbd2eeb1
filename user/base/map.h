/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A hash table from 64-bit keys to values of one size. All zeros is empty. A value never moves,
 * and iteration goes from the oldest to the newest, which makes a bounded history easy.
 */
#pragma once

#include "base/common.h"

struct tt_map {
	struct tt_map_entry **chains; /* NULL while it is empty */
	struct tt_map_entry *oldest, *newest;
	size_t count;
	unsigned int shift; /* leaves as many bits of a hash as number the chains */
};

void *tt_map_find(const struct tt_map *map, uint64_t key);

/* Returns the value under @key, zeroed if it is new, or NULL when memory runs out. */
void *tt_map_obtain(struct tt_map *map, uint64_t key, size_t value_size);

/* Whether @key would be new to a map that already has @limit values. */
bool tt_map_lacks_room(const struct tt_map *map, uint64_t key, size_t limit);

/* As tt_map_obtain(), but where room is lacking, the oldest value is removed first. */
void *tt_map_obtain_evicting(struct tt_map *map, uint64_t key, size_t value_size, size_t limit);

/* Makes it the newest. */
void tt_map_renew(struct tt_map *map, void *value);

void tt_map_remove(struct tt_map *map, void *value);
void tt_map_clear(struct tt_map *map);

size_t tt_map_count(const struct tt_map *map);
uint64_t tt_map_key(const void *value);
void *tt_map_oldest(const struct tt_map *map);
void *tt_map_next(const void *value);

/* The body may remove the current value. */
#define tt_map_each(type, value, map)                         \
	for (type *value = tt_map_oldest(map), *next_##value; \
	     value && (next_##value = tt_map_next(value), true); value = next_##value)
