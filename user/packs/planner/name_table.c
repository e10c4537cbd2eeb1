/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/name_table.h"

#include "binary/data/strings.h"

struct cursor {
	struct tt_plan_builder *builder;
	uint64_t key; /* of the next entry */
};

static int visit_name(void *context, const char *name)
{
	struct cursor *cursor = context;

	return tt_builder_add_entry(cursor->builder, cursor->key++, name);
}

static int visit_indexer(void *context, const struct tt_symbol *symbol)
{
	struct cursor cursor = { .builder = context };

	return tt_binary_read_table(cursor.builder->binary, symbol->address, visit_name, &cursor);
}

int tt_plan_name_table(struct tt_plan_builder *builder)
{
	const struct tt_name_table *table = &builder->probe->table;
	int result = 0;

	if (table->function)
		result = tt_binary_find_functions(builder->binary, table->function, visit_indexer,
						  builder);
	tt_vector_each(entry, &table->entries)
		result = result ?: tt_builder_add_entry(builder, entry->key, entry->name);
	if (result != -ENOENT)
		return result;
	return tt_builder_add_gap(builder, TT_GAP_FLAW, table->function,
				  "no table of names was found in it");
}
