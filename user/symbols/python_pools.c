/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The process runs on, so a pool may change while it is copied, and nothing in it is trusted. No
 * symbol is needed: a type is what leads to the one object that is its own type.
 */
#include "symbols/python_pools.h"

#include <string.h>

#define TYPE_FLAGS 168
#define TYPE_SUBCLASS (UINT64_C(1) << 31)
#define MAX_ADDRESSES 4096 /* that one sample tries for types */

struct object {
	uint64_t references, type;
	uint64_t size, name; /* of a type */
};

static bool read_object(struct tt_pool_counts *counts, uint64_t address, struct object *object)
{
	return address && !(address % sizeof(uint64_t)) &&
	       tt_peek_resident(&counts->peek, address, object, sizeof(*object)) == sizeof(*object);
}

/* Any object leads to "type", but only the type of a type has this flag. */
static bool is_metatype(struct tt_pool_counts *counts, uint64_t address)
{
	uint64_t flags = 0;

	tt_peek_resident(&counts->peek, address + TYPE_FLAGS, &flags, sizeof(flags));
	return flags & TYPE_SUBCLASS;
}

static void name_type(struct tt_pool_counts *counts, uint64_t address, struct tt_type_count *count)
{
	struct object type, meta, root;

	if (!read_object(counts, address, &type) || !read_object(counts, type.type, &meta) ||
	    !read_object(counts, meta.type, &root) || root.type != meta.type ||
	    !is_metatype(counts, type.type))
		return;
	/* The name of a built-in type may lie in a page of its file that was never touched. */
	tt_peek(&counts->peek, type.name, count->name, sizeof(count->name) - 1);
}

/* An object may have the collector's two words before it, and two more for its attributes. */
static struct tt_type_count *type_of(struct tt_pool_counts *counts, const uint64_t *block,
				     uint32_t size)
{
	for (size_t word = 0; word <= 4 && (word + 2) * sizeof(*block) <= size; word += 2) {
		uint64_t references = block[word], address = block[word + 1];
		struct tt_type_count *count;

		if (!references || references > UINT32_MAX || !address)
			continue;
		count = tt_map_find(&counts->types, address);
		if (!count && tt_map_count(&counts->types) < MAX_ADDRESSES) {
			count = tt_map_obtain(&counts->types, address, sizeof(*count));
			if (count)
				name_type(counts, address, count);
		}
		if (count && *count->name)
			return count;
	}
	return tt_map_obtain(&counts->types, 0, sizeof(struct tt_type_count));
}

int tt_pool_counts_add(struct tt_pool_counts *counts, uint64_t address)
{
	uint64_t words[TT_POOL_BYTES / sizeof(uint64_t)] = { 0 };
	bool is_free[TT_POOL_BYTES / TT_PYTHON_ALIGNMENT] = { 0 };
	struct tt_python_pool header;
	uint32_t size;

	tt_peek_resident(&counts->peek, address, words, sizeof(words));
	memcpy(&header, words, sizeof(header));
	if (tt_python_pool_size(&header) != TT_POOL_BYTES)
		return false;
	size = tt_python_block_size(&header);
	/* A freed block keeps its type. */
	for (uint64_t at = header.free_block - address;
	     at < TT_POOL_BYTES && !is_free[at / TT_PYTHON_ALIGNMENT];
	     at = words[at / sizeof(*words)] - address)
		is_free[at / TT_PYTHON_ALIGNMENT] = true;
	for (uint32_t at = sizeof(header); at + size <= header.next_offset; at += size) {
		struct tt_type_count *count;

		if (is_free[at / TT_PYTHON_ALIGNMENT])
			continue;
		count = type_of(counts, words + at / sizeof(*words), size);
		if (!count)
			return -ENOMEM;
		count->count++;
		count->bytes += size;
	}
	return true;
}
