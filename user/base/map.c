/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each record takes several lookups. Through uthash, they were the largest cost of a replay. */
#include "base/map.h"

#include <string.h>

#define LEAST_BITS 3

struct tt_map_entry {
	struct tt_map_entry *older, *newer;
	struct tt_map_entry *next; /* in its chain */
	uint64_t key;
	uint64_t value[];
};

static struct tt_map_entry *entry_of(const void *value)
{
	return (struct tt_map_entry *)((const char *)value - offsetof(struct tt_map_entry, value));
}

static void *value_of(struct tt_map_entry *entry)
{
	return entry ? entry->value : NULL;
}

/* Keys are mostly aligned addresses; the high bits of this product mix all of theirs. */
static struct tt_map_entry **chain_of(const struct tt_map *map, uint64_t key)
{
	return &map->chains[key * 0x9e3779b97f4a7c15ULL >> map->shift];
}

void *tt_map_find(const struct tt_map *map, uint64_t key)
{
	struct tt_map_entry *entry = map->chains ? *chain_of(map, key) : NULL;

	while (entry && entry->key != key)
		entry = entry->next;
	return value_of(entry);
}

static size_t chain_count(unsigned int shift)
{
	return (size_t)1 << (64 - shift);
}

static void link_entry(struct tt_map *map, struct tt_map_entry *entry)
{
	struct tt_map_entry **chain = chain_of(map, entry->key);

	entry->next = *chain;
	*chain = entry;
}

static int make_room(struct tt_map *map)
{
	unsigned int shift = map->chains ? map->shift - 1 : 64 - LEAST_BITS;
	struct tt_map_entry **chains;

	if (map->chains && map->count < chain_count(map->shift))
		return 0;
	chains = calloc(chain_count(shift), sizeof(*chains));
	if (!chains)
		return -ENOMEM;
	free(map->chains);
	map->chains = chains;
	map->shift = shift;
	for (struct tt_map_entry *entry = map->oldest; entry; entry = entry->newer)
		link_entry(map, entry);
	return 0;
}

static void *add(struct tt_map *map, uint64_t key, size_t value_size)
{
	/* Not calloc(), which in glibc passes over the thread's cache of freed blocks. */
	struct tt_map_entry *entry = malloc(sizeof(*entry) + value_size);

	if (!entry || make_room(map)) {
		free(entry);
		return NULL;
	}
	*entry = (struct tt_map_entry){ .older = map->newest, .key = key };
	*(map->newest ? &map->newest->newer : &map->oldest) = entry;
	map->newest = entry;
	map->count++;
	link_entry(map, entry);
	return memset(entry->value, 0, value_size);
}

void *tt_map_obtain(struct tt_map *map, uint64_t key, size_t value_size)
{
	return tt_map_find(map, key) ?: add(map, key, value_size);
}

bool tt_map_lacks_room(const struct tt_map *map, uint64_t key, size_t limit)
{
	return map->count >= limit && !tt_map_find(map, key);
}

void *tt_map_obtain_evicting(struct tt_map *map, uint64_t key, size_t value_size, size_t limit)
{
	if (tt_map_lacks_room(map, key, limit))
		tt_map_remove(map, tt_map_oldest(map));
	return tt_map_obtain(map, key, value_size);
}

void tt_map_renew(struct tt_map *map, void *value)
{
	struct tt_map_entry *entry = entry_of(value);

	if (!entry->newer)
		return;
	*(entry->older ? &entry->older->newer : &map->oldest) = entry->newer;
	entry->newer->older = entry->older;
	entry->older = map->newest;
	entry->newer = NULL;
	map->newest->newer = entry;
	map->newest = entry;
}

void tt_map_remove(struct tt_map *map, void *value)
{
	struct tt_map_entry *entry = entry_of(value);
	struct tt_map_entry **link = chain_of(map, entry->key);

	while (*link != entry)
		link = &(*link)->next;
	*link = entry->next;
	*(entry->older ? &entry->older->newer : &map->oldest) = entry->newer;
	*(entry->newer ? &entry->newer->older : &map->newest) = entry->older;
	free(entry);
	if (!--map->count)
		tt_map_clear(map);
}

void tt_map_clear(struct tt_map *map)
{
	for (struct tt_map_entry *entry = map->oldest, *newer; entry; entry = newer) {
		newer = entry->newer;
		free(entry);
	}
	free(map->chains);
	*map = (struct tt_map){};
}

size_t tt_map_count(const struct tt_map *map)
{
	return map->count;
}

uint64_t tt_map_key(const void *value)
{
	return entry_of(value)->key;
}

void *tt_map_oldest(const struct tt_map *map)
{
	return value_of(map->oldest);
}

void *tt_map_next(const void *value)
{
	return value_of(entry_of(value)->newer);
}
