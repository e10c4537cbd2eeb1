/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * No layout is known. A variable of the dispatcher points to an array or a list of its plug-ins,
 * whose entries hold an object each. So each block that a variable points to is searched for
 * objects, and a block that has one may lead on to the next.
 */
#include "target/dispatch.h"

#include "base/map.h"
#include "target/memory/peek.h"

/* With fewer, any class with virtual functions would pass for a plug-in. */
#define MIN_SLOTS 16
#define MAX_TABLE_WORDS 1024
#define BLOCK_WORDS 48
#define MAX_BLOCKS 128
#define LOWEST_ADDRESS (64 << 10)

struct search {
	const struct tt_dispatcher *dispatcher;
	struct tt_peek *peek;
	tt_addresses *tables;
	tt_addresses blocks;
	struct tt_map verdicts; /* by a table's address */
};

uint64_t tt_read_pointer(pid_t pid, uint64_t address)
{
	uint64_t value;

	return tt_peek_once(pid, address, &value, sizeof(value)) == sizeof(value) ? value : 0;
}

/* Any word may be taken for a pointer. All that is sought has been written, and so is there. */
static size_t read_words(const struct search *search, uint64_t address, uint64_t *words,
			 size_t count)
{
	return tt_peek_resident(search->peek, address, words, count * sizeof(*words)) /
	       sizeof(*words);
}

static uint64_t read_word(const struct search *search, uint64_t address)
{
	uint64_t word;

	return read_words(search, address, &word, 1) ? word : 0;
}

static bool may_be_data(const struct search *search, uint64_t address)
{
	return address >= LOWEST_ADDRESS && !(address >> 56) && !(address % sizeof(address)) &&
	       !tt_mapping_at(search->dispatcher->mappings, address);
}

/* A plug-in for an older interface has a shorter table, and any may leave some slots empty. */
static bool looks_like_table(const struct search *search, uint64_t address)
{
	const struct tt_dispatcher *dispatcher = search->dispatcher;
	uint64_t words[MAX_TABLE_WORDS];
	size_t count = read_words(search, address, words, MAX_TABLE_WORDS), functions = 0;

	/* Its own table is no plug-in's. Nor is a variable that merely lies before a table. */
	if (address - dispatcher->data < dispatcher->data_size || !count ||
	    may_be_data(search, words[0]))
		return false;
	tt_vector_each(slot, &dispatcher->slots) {
		size_t index = (uint32_t)*slot / sizeof(*words);

		functions += index < count && tt_mapping_at(dispatcher->mappings, words[index]);
	}
	return functions > dispatcher->slots.count / 2;
}

/* Returns whether there is an object at @address, or -ENOMEM. */
static int try_object(struct search *search, uint64_t address)
{
	uint64_t table = may_be_data(search, address) ? read_word(search, address) : 0;
	bool *verdict;

	if (!may_be_data(search, table))
		return false;
	verdict = tt_map_find(&search->verdicts, table);
	if (verdict)
		return *verdict;
	verdict = tt_map_obtain(&search->verdicts, table, sizeof(*verdict));
	if (!verdict)
		return -ENOMEM;
	*verdict = looks_like_table(search, table);
	return *verdict ? tt_vector_push(search->tables, table) ?: true : false;
}

static int add_block(struct search *search, uint64_t address)
{
	if (search->blocks.count == MAX_BLOCKS || !may_be_data(search, address) ||
	    tt_vector_contains(&search->blocks, address))
		return 0;
	return tt_vector_push(&search->blocks, address);
}

static int search_words(struct search *search, const uint64_t *words, size_t count, bool leads_on)
{
	for (size_t i = 0; i < count; i++) {
		int found = try_object(search, words[i]);

		if (found < 0)
			return found;
		leads_on |= found;
	}
	for (size_t i = 0; leads_on && i < count; i++)
		if (add_block(search, words[i]))
			return -ENOMEM;
	return 0;
}

/*
 * What lies behind a block belongs to something else, and may be a large class. glibc keeps the
 * size of a block in the word before it; where that is no size, a fixed length is all there is to
 * go by.
 */
static size_t words_in(const struct search *search, uint64_t block)
{
	uint64_t size = read_word(search, block - sizeof(size)) & ~7ULL;

	return size < 32 || size % 16 ? BLOCK_WORDS : TT_MIN(size / sizeof(size) - 1, BLOCK_WORDS);
}

int tt_dispatcher_find_tables(const struct tt_dispatcher *dispatcher, tt_addresses *tables)
{
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(dispatcher->pid);
	struct search search = { .dispatcher = dispatcher, .peek = &peek, .tables = tables };
	size_t count = dispatcher->data_size / sizeof(uint64_t);
	tt_autofree uint64_t *words = NULL;
	int result;

	if (dispatcher->slots.count < MIN_SLOTS)
		return 0;
	words = calloc(TT_MAX(count, BLOCK_WORDS), sizeof(*words));
	if (!words)
		return -ENOMEM;
	count = read_words(&search, dispatcher->data, words, count);
	result = search_words(&search, words, count, true);
	for (size_t i = 0; !result && i < search.blocks.count; i++) {
		uint64_t block = search.blocks.items[i];

		count = read_words(&search, block, words, words_in(&search, block));
		result = search_words(&search, words, count, false);
	}
	tt_vector_clear(&search.blocks);
	tt_map_clear(&search.verdicts);
	return result;
}
