/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/name_table.h"

#include "binary/data/strings.h"
#include "binary/elf/symbols.h"

struct filler {
	struct tt_binary *binary;
	struct tt_plan *plan;
	uint32_t probe;
	uint64_t key;
};

static int add_name(void *context, const char *name)
{
	struct filler *filler = context;
	int number = tt_names_add(&filler->plan->names, name, strlen(name));

	if (number < 0)
		return number;
	return tt_vector_push(&filler->plan->entries,
			      (struct tt_plan_entry){ filler->key++, filler->probe, number });
}

static int add_indexed(void *context, const struct tt_symbol *symbol)
{
	struct filler *filler = context;

	filler->key = 0;
	return tt_binary_read_table(filler->binary, symbol->address, add_name, filler);
}

int tt_name_table_plan(const struct tt_name_table *table, uint32_t probe, struct tt_binary *binary,
		       struct tt_plan *plan)
{
	struct filler filler = { binary, plan, probe, 0 };

	if (table->function)
		return tt_binary_find_functions(binary, table->function, add_indexed, &filler);
	tt_vector_each(entry, &table->entries) {
		filler.key = entry->key;
		if (add_name(&filler, entry->name))
			return -ENOMEM;
	}
	return 0;
}
