/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/names.h"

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
