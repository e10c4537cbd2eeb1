/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/mapping_samples.h"

#include "analysis/heap/heap.h"
#include "analysis/mappings/space.h"
#include "base/clock.h"
#include "symbols/python_pools.h"

#define LEAST_BYTES (256 << 10) /* of a site that every check samples */
#define RUN_PAGES 256
#define STACK_RUN (16 << 20) /* only the top of a stack is touched, so a run takes one whole */
#define RUNS 64		     /* of a site */
#define ARENAS 4
#define POOLS 128
#define LAST_POOLS 512 /* at a window's edge, since the report shows that sample */
#define MAX_TYPES 16
#define LEAST_HOLDER_BYTES 4096 /* of a site's heap blocks */
#define HOLDER_WORDS 64		/* of one look */
#define HOLDER_LOOKS 16
#define MAX_HOLDER_SITES 256
#define MAX_HOLDERS 16

struct sampler {
	struct tt_source_state *state;
	const struct tt_memory_map *map;
	struct tt_python_objects_item objects;
	struct tt_pool_counts counts;
	tt_piece_list arenas;
};

/* Picks up to @wanted of the units that some pieces are cut into, one from each equal share. */
struct picker {
	const struct tt_piece *piece;
	uint64_t unit, wanted;
	uint64_t total, taken, passed; /* units */
	uint64_t address, end;
};

static uint64_t units_of(const struct tt_piece *piece, uint64_t unit)
{
	return (piece->end - piece->start + unit - 1) / unit;
}

static struct picker picker_of(const struct tt_piece *pieces, size_t count, uint64_t unit,
			       uint64_t wanted)
{
	struct picker picker = { .piece = pieces, .unit = unit };

	for (size_t i = 0; i < count; i++)
		picker.total += units_of(&pieces[i], unit);
	picker.wanted = TT_MIN(wanted, picker.total);
	return picker;
}

/* By chance within its share, since a fixed step may fall in with the program's own. */
static bool pick(struct picker *picker)
{
	uint64_t index;

	if (picker->taken == picker->wanted)
		return false;
	index = (picker->taken++ * picker->total + (uint64_t)random() % picker->total) /
		picker->wanted;
	while (index >= picker->passed + units_of(picker->piece, picker->unit))
		picker->passed += units_of(picker->piece++, picker->unit);
	picker->address = picker->piece->start + (index - picker->passed) * picker->unit;
	picker->end = TT_MIN(picker->address + picker->unit, picker->piece->end);
	return true;
}

static uint64_t pool_from(uint64_t address)
{
	return (address + TT_POOL_BYTES - 1) & ~(TT_POOL_BYTES - 1);
}

static void count_pages(struct sampler *sampler, struct picker runs,
			struct tt_mapping_sample_item *item)
{
	uint64_t page = getpagesize(), entries[RUN_PAGES];

	while (pick(&runs))
		for (uint64_t at = runs.address; at < runs.end; at += RUN_PAGES * page) {
			size_t got = tt_pagemap_read(
				sampler->counts.peek.pagemap, at, entries,
				TT_MIN((runs.end - at) / page, (uint64_t)RUN_PAGES));

			item->pages += got;
			for (size_t i = 0; i < got; i++)
				item->resident_pages += tt_page_exists(entries[i]);
		}
}

static void count_arenas(struct sampler *sampler, struct picker arenas,
			 struct tt_mapping_sample_item *item)
{
	for (; pick(&arenas); item->arenas++) {
		struct tt_python_pool header = { 0 };

		tt_peek_resident(&sampler->counts.peek, pool_from(arenas.address), &header,
				 sizeof(header));
		item->sound_arenas += tt_python_pool_size(&header) == TT_POOL_BYTES;
	}
}

static int sample_site(struct sampler *sampler, const struct tt_piece *pieces, size_t count,
		       bool thorough)
{
	const struct tt_area *area = tt_memory_map_find(sampler->map, pieces[count - 1].start);
	struct tt_mapping_sample_item item = { sampler->objects.process, tt_piece_site(pieces),
					       .device = area && area->kind == TT_RESIDENT_DEVICE };
	const char *name = area && strcmp(area->name, TT_UNNAMED) != 0 ? area->name : "";
	uint64_t run = pieces->site.kind == TT_RESIDENT_STACK ? STACK_RUN
							      : (uint64_t)RUN_PAGES * getpagesize();

	if (!thorough && picker_of(pieces, count, 1, 0).total < LEAST_BYTES)
		return 0;
	count_pages(sampler, picker_of(pieces, count, run, RUNS), &item);
	/* The process has gone, and the last sample stands. */
	if (!item.pages)
		return 0;
	if (pieces->site.mapper == TT_MAPPER_PYTHON)
		count_arenas(sampler, picker_of(pieces, count, TT_ARENA_BYTES, ARENAS), &item);
	for (size_t i = 0; item.sound_arenas && i < count; i++)
		if (tt_vector_push(&sampler->arenas, pieces[i]))
			return -ENOMEM;
	if (tt_process_rss(sampler->counts.peek.tid, &(struct tt_rss){ 0 }))
		return 0;
	return tt_sink_put(&sampler->state->tracer->sink, TT_ITEM_MAPPING_SAMPLE, &item, name);
}

static int put_objects(struct sampler *sampler, uint64_t count, uint64_t bytes, uint32_t holder,
		       const char *name)
{
	sampler->objects.count = count;
	sampler->objects.bytes = bytes;
	sampler->objects.holder = holder;
	return tt_sink_put(&sampler->state->tracer->sink, TT_ITEM_PYTHON_OBJECTS, &sampler->objects,
			   name);
}

static int sample_types(struct sampler *sampler, bool thorough)
{
	struct picker pools = picker_of(sampler->arenas.items, sampler->arenas.count, TT_POOL_BYTES,
					thorough ? LAST_POOLS : POOLS);
	int result = 0;

	while (result >= 0 && pick(&pools))
		result = tt_pool_counts_add(&sampler->counts, pool_from(pools.address));
	if (result < 0 || tt_process_rss(sampler->counts.peek.tid, &(struct tt_rss){ 0 }))
		return TT_MIN(result, 0);
	result = 0;
	for (size_t i = 0; !result && i < MAX_TYPES; i++) {
		struct tt_type_count *most = NULL;

		tt_map_each(struct tt_type_count, type, &sampler->counts.types)
			if (type->bytes > (most ? most->bytes : 0))
				most = type;
		if (!most)
			break;
		result = put_objects(sampler, most->count * pools.total / pools.wanted,
				     most->bytes * pools.total / pools.wanted, 0, most->name);
		most->bytes = 0;
	}
	return result;
}

struct holder {
	uint64_t bytes;		  /* of its heap blocks */
	uint64_t passed, next;	  /* counted through those */
	uint64_t words, pointers; /* that were looked at */
};

static bool is_in_arena(const struct tt_address_space *space, uint64_t address)
{
	struct tt_piece piece = tt_pieces_at(&space->pieces, address, address + 1);

	return piece.site.mapper == TT_MAPPER_PYTHON;
}

static void look_into(struct sampler *sampler, const struct tt_address_space *space,
		      struct holder *holder, const struct tt_live_block *block)
{
	uint64_t step = holder->bytes / HOLDER_LOOKS, end = holder->passed + block->block.bytes;

	for (; holder->next < end; holder->next += step) {
		uint64_t words[HOLDER_WORDS] = { 0 };
		uint64_t offset = (holder->next - holder->passed) & ~(sizeof(words) - 1);
		size_t count = TT_MIN(block->block.bytes - offset, sizeof(words)) / sizeof(*words);

		tt_peek_resident(&sampler->counts.peek, block->id + offset, words,
				 count * sizeof(*words));
		holder->words += count;
		while (count--)
			holder->pointers += is_in_arena(space, words[count]);
	}
	holder->passed = end;
}

static void keep_largest(struct tt_map *holders)
{
	for (uint64_t least = LEAST_HOLDER_BYTES;
	     least == LEAST_HOLDER_BYTES || tt_map_count(holders) > MAX_HOLDER_SITES; least *= 2)
		tt_map_each(struct holder, holder, holders) {
			holder->next = (uint64_t)random() % (holder->bytes / HOLDER_LOOKS + 1);
			if (holder->bytes < least || !tt_map_key(holder))
				tt_map_remove(holders, holder);
		}
}

static uint64_t objects_of(const struct holder *holder)
{
	return holder ? holder->bytes / sizeof(uint64_t) * holder->pointers / (holder->words ?: 1)
		      : 0;
}

/*
 * An arena is mapped by whichever line passes the peak, which is often one that makes temporaries.
 * But a list, a dict or a deque that keeps objects has its table in the heap, from the right line.
 */
static int sample_holders(struct sampler *sampler, const struct tt_address_space *space)
{
	const struct tt_heap *heap = tt_heap_of(
		tt_map_find(&sampler->state->analysis->processes, sampler->objects.process));
	tt_cleanup(tt_map_clear) struct tt_map holders = { 0 };
	struct holder *holder;
	int result = 0;

	tt_vector_each(block, &heap->blocks) {
		if (!tt_heap_owns(heap, block))
			continue;
		holder = tt_map_obtain(&holders, block->block.allocated.origin, sizeof(*holder));
		if (!holder)
			return -ENOMEM;
		holder->bytes += block->block.bytes;
	}
	keep_largest(&holders);
	tt_vector_each(block, &heap->blocks)
		if (tt_heap_owns(heap, block) &&
		    (holder = tt_map_find(&holders, block->block.allocated.origin)))
			look_into(sampler, space, holder, block);
	for (size_t i = 0; !result && i < MAX_HOLDERS; i++) {
		holder = NULL;
		tt_map_each(struct holder, next, &holders)
			holder = objects_of(next) > objects_of(holder) ? next : holder;
		if (!holder)
			break;
		result = put_objects(sampler, objects_of(holder), 0, tt_map_key(holder), NULL);
		holder->pointers = 0;
	}
	return result;
}

static int compare_sites(const void *left, const void *right)
{
	const struct tt_piece *a = left, *b = right;

	return TT_COMPARE(tt_piece_counts(b), tt_piece_counts(a))
		       ?: TT_COMPARE(tt_piece_site(a), tt_piece_site(b))
				  ?: TT_COMPARE(a->start, b->start);
}

int tt_mapping_samples_take(struct tt_source_state *state, const struct tt_tracee *tracee,
			    const struct tt_memory_map *map, bool thorough)
{
	const struct tt_address_space *space =
		tt_address_space_find(state->analysis, tracee->number);
	struct sampler sampler = { state,
				   map,
				   { tt_now(), .process = tracee->number },
				   .counts.peek = tt_peek_open(tracee->pid) };
	tt_piece_list pieces = { 0 };
	int result = tt_pieces_list(&space->pieces, &pieces);

	tt_vector_sort(&pieces, compare_sites);
	while (pieces.count && !tt_piece_counts(tt_vector_last(&pieces)))
		pieces.count--;
	for (size_t first = 0, end = 0; !result && first < pieces.count; first = end) {
		while (end < pieces.count &&
		       tt_piece_site(&pieces.items[end]) == tt_piece_site(&pieces.items[first]))
			end++;
		result = sample_site(&sampler, pieces.items + first, end - first, thorough);
	}
	if (!result && sampler.arenas.count)
		result = sample_types(&sampler, thorough) ?: sample_holders(&sampler, space);
	tt_peek_close(&sampler.counts.peek);
	tt_map_clear(&sampler.counts.types);
	tt_vector_clear(&sampler.arenas);
	tt_vector_clear(&pieces);
	return result;
}
