/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/elf/functions.h"

#define BUCKET_BITS 16
#define MAX_BUCKETS (1U << (32 - BUCKET_BITS))

/* Assembly often gives a function no size. Such a one is looked for this far back. */
#define UNSIZED_BUCKETS 4

/* A function has one in each bucket that it reaches into. */
struct tt_function_entry {
	uint32_t start, size; /* from the base */
	uint32_t symbol;      /* counted through both tables, the dynamic one first */
	uint32_t previous;
};

static int add_table(struct tt_function_index *index, const struct tt_symbol_table *table,
		     size_t first)
{
	for (size_t i = 0; i < table->count; i++) {
		const Elf64_Sym *symbol = &table->symbols[i];
		uint64_t start = symbol->st_value - index->base, last;

		if (!tt_symbol_is_function(symbol) || start > UINT32_MAX ||
		    symbol->st_size > UINT32_MAX)
			continue;
		last = symbol->st_size ? (start + symbol->st_size - 1) >> BUCKET_BITS
				       : (start >> BUCKET_BITS) + UNSIZED_BUCKETS;
		for (uint64_t at = start >> BUCKET_BITS; at <= last && at < index->buckets.count;
		     at++) {
			struct tt_function_entry entry = { start, symbol->st_size, first + i,
							   index->buckets.items[at] };

			if (tt_vector_push(&index->entries, entry))
				return -ENOMEM;
			index->buckets.items[at] = index->entries.count;
		}
	}
	return 0;
}

static int fill(struct tt_function_index *index, const struct tt_binary *binary)
{
	uint64_t end = 0;

	index->base = UINT64_MAX;
	tt_vector_each(segment, &binary->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		index->base = TT_MIN(index->base, segment->p_vaddr);
		end = TT_MAX(end, segment->p_vaddr + segment->p_filesz);
	}
	return tt_vector_extend(&index->buckets, TT_MIN(((end - index->base) >> BUCKET_BITS) + 1, MAX_BUCKETS))
		?: add_table(index, &binary->dynamic_symbols, 0)
		?: add_table(index, &binary->all_symbols, binary->dynamic_symbols.count);
}

static const char *name_of(const struct tt_binary *binary, size_t number)
{
	const struct tt_symbol_table *table = &binary->dynamic_symbols;

	if (number >= table->count) {
		number -= table->count;
		table = &binary->all_symbols;
	}
	return tt_symbol_name(table, &table->symbols[number]);
}

struct tt_enclosing tt_function_at(struct tt_function_index *index, const struct tt_binary *binary,
				   uint64_t address, uint64_t earliest, struct tt_range *range)
{
	const struct tt_function_entry *found = NULL, *unsized = NULL, *entry;
	struct tt_enclosing function = { .start = earliest };
	uint64_t bucket;

	if (!index->buckets.count && fill(index, binary))
		return function;
	bucket = (address - index->base) >> BUCKET_BITS;
	if (bucket >= index->buckets.count)
		return function;
	tt_range_narrow(range, index->base + (bucket << BUCKET_BITS),
			index->base + ((bucket + 1) << BUCKET_BITS));
	/* Of aliases, the first in the tables is met last, and wins. */
	for (uint32_t at = index->buckets.items[bucket]; at; at = entry->previous) {
		uint64_t start, end;

		entry = &index->entries.items[at - 1];
		start = index->base + entry->start;
		end = start + entry->size;
		if (start > address) {
			tt_range_narrow(range, 0, start);
		} else if (end > address) {
			tt_range_narrow(range, start, end);
			found = entry;
		} else {
			tt_range_narrow(range, end, UINT64_MAX);
			if (end > function.start || (end == function.start && !entry->size)) {
				function.start = end;
				unsized = entry->size ? NULL : entry;
			}
		}
	}
	/* In a stripped file, functions that have lost their symbols may lie between. */
	if (!found && binary->all_symbols.count)
		found = unsized;
	if (!found)
		return function;
	return (struct tt_enclosing){ name_of(binary, found->symbol), index->base + found->start };
}

void tt_function_index_clear(struct tt_function_index *index)
{
	tt_vector_clear(&index->buckets);
	tt_vector_clear(&index->entries);
}
