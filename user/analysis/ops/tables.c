/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/tables.h"

int tt_tables_put(struct tt_tables *tables, uint32_t spec, uint64_t key, uint32_t name)
{
	struct tt_map *table = tt_map_obtain(&tables->by_spec, spec, sizeof(*table));
	uint32_t *entry = table ? tt_map_obtain(table, key, sizeof(*entry)) : NULL;

	if (!entry)
		return -ENOMEM;
	*entry = name;
	return 0;
}

uint32_t tt_tables_find(const struct tt_tables *tables, uint32_t spec, uint64_t key)
{
	const struct tt_map *table = tt_map_find(&tables->by_spec, spec);
	const uint32_t *entry = table ? tt_map_find(table, key) : NULL;

	return entry ? *entry : 0;
}

void tt_tables_clear(struct tt_tables *tables)
{
	tt_map_each(struct tt_map, table, &tables->by_spec)
		tt_map_clear(table);
	tt_map_clear(&tables->by_spec);
}
