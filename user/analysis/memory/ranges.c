/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The blocks in the tree never overlap, so "overlaps" can serve as the tree's "equals". A free that
 * can fail takes its pages when it ends, or earlier if a new mapping shows that they are gone.
 */
#include "analysis/memory/ranges.h"

#include <search.h>

#define PAGE_BYTES UINT64_C(4096)

struct extent {
	uint64_t start, end;
};

struct range {
	struct extent extent; /* first, so that a range is its own key */
	struct tt_block block;
	uint64_t parent; /* of a view; else 0 */
};

/* The blocks that the removal of an extent touched. */
struct damage {
	uint64_t whole, cut, uncounted;
	uint64_t view_bytes;
	struct tt_usage *usage; /* of one that counts */
};

struct tt_unmapping {
	uint64_t ticket;
	struct extent extent;
	bool done;
	struct damage damage;
};

uint64_t tt_ranges_round(const struct tt_ranges *ranges, uint64_t length)
{
	uint64_t spare = ranges->bytewise ? 0 : PAGE_BYTES - 1;

	return __builtin_add_overflow(length, spare, &length) ? UINT64_MAX : length & ~spare;
}

static struct extent extent_of(const struct tt_ranges *ranges, uint64_t start, uint64_t length)
{
	struct extent extent = { .start = TT_MIN(start, UINT64_MAX - 1) };

	if (__builtin_add_overflow(extent.start, tt_ranges_round(ranges, length), &extent.end))
		extent.end = UINT64_MAX;
	return extent;
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct range *find_overlap(const struct tt_ranges *ranges, const struct extent *extent)
{
	struct range **found = tfind(extent, &ranges->tree, compare_extents);

	return found ? *found : NULL;
}

static int insert(struct tt_ranges *ranges, struct extent extent, const struct tt_block *block)
{
	struct range *range = malloc(sizeof(*range));

	if (!range)
		return -ENOMEM;
	*range = (struct range){ .extent = extent, .block = *block };
	if (tsearch(range, &ranges->tree, compare_extents)) {
		ranges->count++;
		return 0;
	}
	free(range);
	return -ENOMEM;
}

static int cut(struct tt_ranges *ranges, struct range *range, const struct extent *hole)
{
	struct extent after = { hole->end, range->extent.end };

	if (range->extent.start >= hole->start) {
		range->extent = after;
		return 0;
	}
	range->extent.end = hole->start;
	if (after.start >= after.end)
		return 0;
	if (range->block.kind == TT_BLOCK_COUNTED)
		tt_usage_hold(&range->block, 1, 0);
	return insert(ranges, after, &range->block);
}

static void note_damage(struct damage *damage, const struct range *range, const struct extent *hole,
			bool whole)
{
	uint64_t bytes =
		TT_MIN(range->extent.end, hole->end) - TT_MAX(range->extent.start, hole->start);

	if (range->block.kind != TT_BLOCK_COUNTED) {
		damage->view_bytes += range->parent ? bytes : 0;
		damage->uncounted++;
		return;
	}
	damage->whole += whole;
	damage->cut += !whole;
	damage->usage = range->block.usage;
	tt_usage_release(&range->block, whole, bytes);
}

static int carve(struct tt_ranges *ranges, const struct extent *hole, struct damage *damage)
{
	struct range *range;
	int result = 0;

	while (!result && (range = find_overlap(ranges, hole))) {
		bool whole = hole->start <= range->extent.start && range->extent.end <= hole->end;

		note_damage(damage, range, hole, whole);
		if (whole) {
			if (range->parent)
				result = tt_vector_push(&ranges->parents, range->parent);
			tdelete(range, &ranges->tree, compare_extents);
			free(range);
			ranges->count--;
		} else {
			result = cut(ranges, range, hole);
		}
	}
	return result;
}

static int unmap(struct tt_ranges *ranges, struct tt_unmapping *unmapping)
{
	if (unmapping->done)
		return 0;
	unmapping->done = true;
	return carve(ranges, &unmapping->extent, &unmapping->damage);
}

int tt_ranges_allocate(struct tt_ranges *ranges, uint64_t start, const struct tt_block *block)
{
	struct extent extent = extent_of(ranges, start, block->bytes);
	struct damage damage = {};

	tt_vector_each(unmapping, &ranges->unmappings)
		if (!compare_extents(&unmapping->extent, &extent) && unmap(ranges, unmapping))
			return -ENOMEM;
	/* Layers that share an exit all return the same pages, and the outermost may come first. */
	if (block->kind == TT_BLOCK_INNER && find_overlap(ranges, &extent))
		return 0;
	if (carve(ranges, &extent, &damage))
		return -ENOMEM;
	ranges->replaced += damage.whole + damage.cut;
	if (block->kind == TT_BLOCK_COUNTED)
		tt_usage_hold(block, 1, extent.end - extent.start);
	return insert(ranges, extent, block);
}

int tt_ranges_add_view(struct tt_ranges *ranges, uint64_t start, uint64_t length, uint64_t parent)
{
	struct tt_block block = { .bytes = length, .kind = TT_BLOCK_EMPTY };
	struct extent extent = extent_of(ranges, start, length);

	if (tt_ranges_allocate(ranges, start, &block))
		return -ENOMEM;
	find_overlap(ranges, &extent)->parent = parent;
	return 0;
}

int tt_ranges_begin_free(struct tt_ranges *ranges, uint64_t start, uint64_t length,
			 uint64_t *ticket)
{
	*ticket = ++ranges->last_ticket;
	return tt_vector_push(&ranges->unmappings,
			      (struct tt_unmapping){ .ticket = *ticket,
						     .extent = extent_of(ranges, start, length) });
}

static struct tt_unmapping take_unmapping(struct tt_ranges *ranges, uint64_t ticket)
{
	struct tt_unmapping *slot = tt_vector_last(&ranges->unmappings), unmapping;

	while (slot->ticket != ticket)
		slot--;
	unmapping = *slot;
	*slot = ranges->unmappings.items[--ranges->unmappings.count];
	return unmapping;
}

int tt_ranges_end_free(struct tt_ranges *ranges, uint64_t ticket, bool succeeded,
		       enum tt_freed *freed, struct tt_usage **usage)
{
	struct tt_unmapping unmapping = take_unmapping(ranges, ticket);
	uint64_t length = unmapping.extent.end - unmapping.extent.start;
	const struct damage *damage = &unmapping.damage;

	*freed = TT_FREED_NOTHING;
	if (!succeeded) {
		ranges->replaced += damage->whole + damage->cut;
		return 0;
	}
	if (unmap(ranges, &unmapping))
		return -ENOMEM;
	if (damage->whole || damage->cut)
		*freed = TT_FREED_BLOCK;
	else if (!damage->uncounted || (damage->view_bytes && damage->view_bytes < length))
		*freed = TT_FREED_UNKNOWN;
	*usage = damage->usage;
	ranges->uneven |= damage->cut || damage->whole > 1;
	return 0;
}

int tt_ranges_remove(struct tt_ranges *ranges, uint64_t start, uint64_t length)
{
	struct extent extent = extent_of(ranges, start, length);

	return carve(ranges, &extent, &(struct damage){ 0 });
}

const struct tt_block *tt_ranges_first(const struct tt_ranges *ranges, uint64_t *start,
				       uint64_t *end)
{
	struct extent rest = { *start, *end };
	const struct range *first = NULL, *found;

	while (rest.start < rest.end && (found = find_overlap(ranges, &rest))) {
		first = found;
		rest.end = found->extent.start;
	}
	if (!first)
		return NULL;
	*start = TT_MAX(*start, first->extent.start);
	*end = TT_MIN(*end, first->extent.end);
	return &first->block;
}

uint64_t tt_ranges_start_of(const struct tt_ranges *ranges, uint64_t address)
{
	return find_overlap(ranges, &(struct extent){ address, address + 1 })->extent.start;
}

struct walk {
	tt_range_visitor *visit;
	void *context;
	int result;
};

static void visit_node(const void *node, VISIT when, void *closure)
{
	const struct range *range = *(struct range *const *)node;
	struct walk *walk = closure;

	if (!walk->result && (when == postorder || when == leaf))
		walk->result = walk->visit(walk->context, range->extent.start, range->extent.end,
					   &range->block);
}

int tt_ranges_each(const struct tt_ranges *ranges, tt_range_visitor *visit, void *context)
{
	struct walk walk = { .visit = visit, .context = context };

	twalk_r(ranges->tree, visit_node, &walk);
	return walk.result;
}

struct live_walk {
	tt_block_visitor visit;
	void *context;
};

static int visit_if_counted(void *context, uint64_t start, uint64_t end,
			    const struct tt_block *whole)
{
	const struct live_walk *walk = context;
	struct tt_block block = *whole;

	block.bytes = end - start;
	return block.kind == TT_BLOCK_COUNTED ? walk->visit(walk->context, &block) : 0;
}

int tt_ranges_each_live(const struct tt_ranges *ranges, tt_block_visitor visit, void *context)
{
	return tt_ranges_each(ranges, visit_if_counted, &(struct live_walk){ visit, context });
}

void tt_ranges_clear(struct tt_ranges *ranges)
{
	tdestroy(ranges->tree, free);
	tt_vector_clear(&ranges->unmappings);
	tt_vector_clear(&ranges->parents);
	*ranges = (struct tt_ranges){ .bytewise = ranges->bytewise };
}
