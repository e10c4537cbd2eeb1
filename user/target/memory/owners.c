/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A header tells where its block ends, and the next one usually starts there. Only behind memory
 * of an unknown owner must each page be tried. A stack is known by its top, and so is found when
 * the search has passed it.
 */
#include "target/memory/owners.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "target/memory/signatures.h"

#define LEAST_NAMED_BSS (UINT64_C(256) << 10)
#define LEAST_STACK (UINT64_C(64) << 10)
#define MOST_STACK (UINT64_C(64) << 20)

struct claim {
	uint64_t start, end;
	enum tt_resident_kind kind;
	const char *name;
};

struct search {
	struct tt_pages *pages;
	uint64_t page_budget;
	const tt_ownerless *searched;
	size_t next_searched;
	uint64_t *page;
	TT_VECTOR(struct claim) claims; /* by address */
	bool failed;
};

static void add_claim(struct search *search, struct claim claim)
{
	search->failed |= !!tt_vector_push(&search->claims, claim);
}

static uint64_t claimed_until(const struct search *search)
{
	return search->claims.count ? tt_vector_last(&search->claims)->end : 0;
}

/* Pools are taken into use in order, so one look tells whether an arena has used them all. */
static uint64_t python_size(struct search *search, const union tt_page_head *head, uint64_t address,
			    uint64_t room)
{
	uint64_t pool = tt_python_pool_size(&head->pool), most = (TT_POOLS_OF_AN_ARENA - 1) * pool;
	union tt_page_head last;

	if (!pool || address % pool)
		return 0;
	if (most <= room &&
	    tt_pages_peek(search->pages, address + most - pool, &last, sizeof(last)) &&
	    tt_python_pool_size(&last.pool) && last.pool.arena == head->pool.arena)
		return most;
	return pool;
}

/* What begins at @address and ends by @limit; else a claim of nothing. */
static struct claim try_header(struct search *search, uint64_t address, uint64_t limit)
{
	uint64_t room = limit - address, size;
	union tt_page_head head;

	if (!tt_pages_peek(search->pages, address, &head, sizeof(head)))
		return (struct claim){ 0 };
	size = tt_malloc_heap_size(&head, address);
	if (size)
		return (struct claim){ address, address + TT_MIN(size, room), TT_RESIDENT_HEAP,
				       TT_MALLOC_ARENAS };
	size = tt_malloc_block_size(&head);
	if (size && size <= room)
		return (struct claim){ address, address + size, TT_RESIDENT_HEAP,
				       TT_MALLOC_MAPPED };
	size = python_size(search, &head, address, room);
	if (size && size <= room)
		return (struct claim){ address, address + size, TT_RESIDENT_ANONYMOUS,
				       TT_PYTHON_ARENAS };
	return (struct claim){ 0 };
}

static uint64_t stack_below(struct search *search, uint64_t top)
{
	size_t size = search->pages->size;

	return tt_pages_peek(search->pages, top - size, search->page, size)
		       ? tt_thread_stack_size(search->page, size / sizeof(uint64_t), top)
		       : 0;
}

/* Those that end at @top, one below the other: with guard regions, stacks merge. */
static void claim_stacks(struct search *search, uint64_t floor, uint64_t top)
{
	uint64_t bottom = top, size;

	floor = TT_MAX(floor, claimed_until(search));
	while (bottom > floor && (size = stack_below(search, bottom)))
		bottom -= TT_MIN(size, bottom - floor);
	if (bottom < top)
		add_claim(search,
			  (struct claim){ bottom, top, TT_RESIDENT_STACK, TT_THREAD_STACKS });
}

/* Before Linux 6.7 a stack merges with what lies above it. Most have a power of two as size. */
static void claim_guarded_stack(struct search *search, const struct tt_area *area)
{
	for (uint64_t size = MOST_STACK;
	     size >= LEAST_STACK && claimed_until(search) <= area->start; size /= 2)
		if (size <= area->end - area->start)
			claim_stacks(search, area->start, area->start + size);
}

static bool was_searched(struct search *search, uint64_t address)
{
	const tt_ownerless *searched = search->searched;

	while (search->next_searched < searched->count &&
	       searched->items[search->next_searched].end <= address)
		search->next_searched++;
	return search->next_searched < searched->count &&
	       searched->items[search->next_searched].start <= address;
}

/* @tried pages since the last owner have shown nothing. */
static bool is_worth_a_try(struct search *search, uint64_t address, uint64_t tried, bool after_hole)
{
	if (tried < 2 || !(address % TT_ARENA_HEAP_SIZE))
		return true;
	if (!search->page_budget || (!after_hole && was_searched(search, address)))
		return false;
	search->page_budget--;
	return true;
}

/* The first header from @start to @end, of a block that ends by @limit. */
static struct claim find_header(struct search *search, uint64_t start, uint64_t end, uint64_t limit)
{
	struct tt_page_run run = { .address = start, .end = end };
	uint64_t size = search->pages->size, previous = 0, tried = 0;

	while (tt_pages_next(search->pages, &run))
		for (size_t i = 0; i < run.count; i++) {
			uint64_t address = run.address + i * size;
			bool after_hole = address != previous + size;
			struct claim claim;

			if (!(run.entries[i] & TT_PAGE_PRESENT))
				continue;
			previous = address;
			/* One frame after itself is the zero page. */
			if (i && run.entries[i] == run.entries[i - 1] &&
			    run.entries[i] & TT_PAGE_FRAME)
				continue;
			if (!is_worth_a_try(search, address, tried++, after_hole))
				continue;
			claim = try_header(search, address, limit);
			if (claim.end)
				return claim;
		}
	return (struct claim){ 0 };
}

static void search_area(struct search *search, const struct tt_area *area, uint64_t limit)
{
	while (!search->failed && claimed_until(search) < area->end) {
		uint64_t start = TT_MAX(area->start, claimed_until(search));
		struct claim claim = find_header(search, start, area->end, limit);

		claim_stacks(search, start, claim.end ? claim.start : area->end);
		if (!claim.end)
			break;
		add_claim(search, claim);
	}
}

/* The zeroed data of a library is anonymous, and follows the last mapping of its file. */
static void claim_bss(struct search *search, struct tt_memory_map *map, const struct tt_area *area)
{
	const struct tt_area *last = area - 1, *first = last;
	uint64_t page = search->pages->size, size;
	char name[PATH_MAX];

	if (last->kind != TT_RESIDENT_FILE || last->shared || last->end != area->start ||
	    area->end - area->start < LEAST_NAMED_BSS || claimed_until(search) > area->start)
		return;
	while (first > map->areas.items && first->offset && first[-1].file == last->file)
		first--;
	if (first->offset || !tt_pages_peek_file(search->pages, first->start, search->page, page))
		return;
	size = TT_MIN(tt_elf_image_size(search->page, page), area->end - first->start);
	size = (size + page - 1) / page * page;
	if (first->start + size < area->start + LEAST_NAMED_BSS)
		return;
	snprintf(name, sizeof(name), "%s (.bss)", last->name);
	add_claim(search, (struct claim){ area->start, first->start + size, TT_RESIDENT_ANONYMOUS,
					  tt_memory_map_name(map, name) ?: TT_UNNAMED });
}

static bool is_guard_of(const struct tt_area *below, const struct tt_area *area)
{
	return below->end == area->start && below->unclaimed && !below->accessible;
}

static void search_all(struct search *search, struct tt_memory_map *map)
{
	const tt_areas *areas = &map->areas;
	uint64_t limit = 0;

	tt_vector_each(area, areas) {
		if (!area->unclaimed || !area->accessible)
			continue;
		/* madvise() and mprotect() split a block. */
		for (const struct tt_area *next = area;
		     limit < area->end || next->start == limit;) {
			if (!next->unclaimed)
				break;
			limit = next->end;
			if (++next == areas->items + areas->count)
				break;
		}
		if (area > areas->items)
			claim_bss(search, map, area);
		if (area > areas->items && is_guard_of(area - 1, area))
			claim_guarded_stack(search, area);
		search_area(search, area, limit);
	}
}

/* No header marks what jemalloc and its like have mapped, so the name only says that it may be. */
static const char *name_of_the_rest(struct tt_memory_map *map)
{
	tt_vector_each(area, &map->areas) {
		const char *file = area->kind == TT_RESIDENT_FILE ? strrchr(area->name, '/') : NULL;
		char name[128];

		if (!file || fnmatch("/lib??malloc*.so*", file, 0))
			continue;
		snprintf(name, sizeof(name), "(unnamed, with the heap of %.8s)",
			 file + strlen("/lib"));
		return tt_memory_map_name(map, name);
	}
	return tt_memory_map_name(map, TT_UNNAMED);
}

/* Cuts the first piece off @rest. */
static struct tt_area cut(struct tt_area *rest, const struct claim *claim)
{
	struct tt_area piece = *rest;

	if (claim && claim->start <= rest->start) {
		piece.end = TT_MIN(rest->end, claim->end);
		piece.kind = claim->kind;
		piece.name = claim->name;
		piece.unclaimed = false;
	} else if (claim) {
		piece.end = TT_MIN(rest->end, claim->start);
	}
	rest->start = piece.end;
	return piece;
}

static int apply_claims(const struct search *search, struct tt_memory_map *map, tt_areas *pieces)
{
	const char *unnamed = name_of_the_rest(map);
	size_t next = 0;

	tt_vector_each(area, &map->areas)
		for (struct tt_area rest = *area, piece; rest.start < rest.end;) {
			while (next < search->claims.count &&
			       search->claims.items[next].end <= rest.start)
				next++;
			piece = cut(&rest, area->unclaimed && next < search->claims.count
						   ? &search->claims.items[next]
						   : NULL);
			if (area->unclaimed)
				piece.name = piece.unclaimed ? unnamed
							     : tt_memory_map_name(map, piece.name);
			if (!piece.name || tt_vector_push(pieces, piece))
				return -ENOMEM;
		}
	return 0;
}

int tt_owners_find(struct tt_pages *pages, uint64_t page_budget, tt_ownerless *ownerless,
		   struct tt_memory_map *map)
{
	tt_autofree uint64_t *page = malloc(pages->size);
	struct search search = {
		.pages = pages, .page_budget = page_budget, .searched = ownerless, .page = page
	};
	tt_areas pieces = { 0 };
	int result;

	if (!page)
		return -ENOMEM;
	search_all(&search, map);
	result = search.failed ? -ENOMEM : apply_claims(&search, map, &pieces);
	tt_vector_clear(&search.claims);
	tt_vector_clear(&map->areas);
	map->areas = pieces;
	ownerless->count = 0;
	tt_vector_each(piece, &pieces)
		if (!result && piece->unclaimed && piece->accessible)
			result = tt_vector_push(ownerless,
						(struct tt_range){ piece->start, piece->end });
	return result;
}
