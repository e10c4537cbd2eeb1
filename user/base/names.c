/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/names.h"

#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* uthash's own goes byte by byte, and each sample looks up dozens of long paths and C++ names. */
static unsigned int hash_of(const char *text, size_t length)
{
	uint64_t hash = mix(0, length), word;

	for (; length >= sizeof(word); text += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; length--;)
		word = word << 8 | (uint8_t)text[length];
	return (unsigned int)mix(mix(hash, word), 0);
}

#define HASH_FUNCTION(text, length, hash) ((hash) = hash_of(text, length))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct tt_name {
	UT_hash_handle hh;
	uint32_t number;
	char text[];
};

uint32_t tt_names_find(const struct tt_names *names, const char *text, size_t length)
{
	struct tt_name *name;

	HASH_FIND(hh, names->table, text, length, name);
	return name ? name->number : 0;
}

int tt_names_add(struct tt_names *names, const char *text, size_t length)
{
	uint32_t number = tt_names_find(names, text, length);
	struct tt_name *name;

	if (number)
		return (int)number;
	if (tt_vector_reserve(&names->by_number, names->by_number.count + 1))
		return -ENOMEM;
	name = calloc(1, sizeof(*name) + length + 1);
	if (!name)
		return -ENOMEM;
	memcpy(name->text, text, length);
	HASH_ADD_KEYPTR(hh, names->table, name->text, length, name);
	if (!name->hh.tbl) {
		free(name);
		return -ENOMEM;
	}
	names->by_number.items[names->by_number.count++] = name;
	name->number = names->by_number.count;
	return (int)name->number;
}

int tt_names_add_within(struct tt_names *names, const char *text, size_t length, size_t limit)
{
	return names->by_number.count < limit ? tt_names_add(names, text, length)
					      : (int)tt_names_find(names, text, length);
}

const char *tt_names_text(const struct tt_names *names, uint32_t number)
{
	if (!number || number > names->by_number.count)
		return "";
	return names->by_number.items[number - 1]->text;
}

void tt_names_clear(struct tt_names *names)
{
	HASH_CLEAR(hh, names->table);
	tt_vector_each(name, &names->by_number)
		free(*name);
	tt_vector_clear(&names->by_number);
}
