/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The items lie side by side, so the pages of spare capacity are never touched. */
#include "analysis/memory/blocks.h"

#define LEAST_CAPACITY 64

static uint32_t *chain_of(const struct tt_blocks *blocks, uint64_t id)
{
	return &blocks->chains[id * 0x9e3779b97f4a7c15ULL >>
			       (64 - __builtin_ctzll(blocks->capacity))];
}

static void link_item(struct tt_blocks *blocks, struct tt_live_block *item)
{
	uint32_t *chain = chain_of(blocks, item->id);

	item->next = *chain;
	*chain = item - blocks->items + 1;
}

static void unlink_item(struct tt_blocks *blocks, const struct tt_live_block *item)
{
	uint32_t *link = chain_of(blocks, item->id);

	while (&blocks->items[*link - 1] != item)
		link = &blocks->items[*link - 1].next;
	*link = item->next;
}

static int resize(struct tt_blocks *blocks, size_t capacity)
{
	uint32_t *chains = calloc(capacity, sizeof(*chains));
	struct tt_live_block *items =
		chains ? reallocarray(blocks->items, capacity, sizeof(*items)) : NULL;

	if (!items) {
		free(chains);
		return -ENOMEM;
	}
	free(blocks->chains);
	*blocks = (struct tt_blocks){ items, chains, blocks->count, capacity };
	for (size_t index = 0; index < blocks->count; index++)
		link_item(blocks, &items[index]);
	return 0;
}

struct tt_live_block *tt_blocks_find(const struct tt_blocks *blocks, uint64_t id)
{
	uint32_t link = blocks->count ? *chain_of(blocks, id) : 0;

	while (link && blocks->items[link - 1].id != id)
		link = blocks->items[link - 1].next;
	return link ? &blocks->items[link - 1] : NULL;
}

struct tt_live_block *tt_blocks_add(struct tt_blocks *blocks, uint64_t id)
{
	struct tt_live_block *item;

	if (blocks->count == blocks->capacity &&
	    resize(blocks, TT_MAX(2 * blocks->capacity, LEAST_CAPACITY)))
		return NULL;
	item = &blocks->items[blocks->count++];
	*item = (struct tt_live_block){ .id = id };
	link_item(blocks, item);
	return item;
}

void tt_blocks_remove(struct tt_blocks *blocks, struct tt_live_block *item)
{
	const struct tt_live_block *last = &blocks->items[--blocks->count];

	unlink_item(blocks, item);
	if (item != last) {
		unlink_item(blocks, last);
		*item = *last;
		link_item(blocks, item);
	}
	/* A table that cannot shrink is as good as before. */
	if (blocks->capacity > LEAST_CAPACITY && blocks->count < blocks->capacity / 8)
		resize(blocks, blocks->capacity / 2);
}

void tt_blocks_clear(struct tt_blocks *blocks)
{
	free(blocks->items);
	free(blocks->chains);
	*blocks = (struct tt_blocks){};
}
