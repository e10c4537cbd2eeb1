/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names that one process's build has for the keys that its probes read. */
#pragma once

#include "base/map.h"

/* All zeros is empty. */
struct tt_tables {
	struct tt_map by_spec; /* a map for each, from a key to the number of its name */
};

int tt_tables_put(struct tt_tables *tables, uint32_t spec, uint64_t key, uint32_t name);

/* Returns 0 if there is no such entry. */
uint32_t tt_tables_find(const struct tt_tables *tables, uint32_t spec, uint64_t key);

void tt_tables_clear(struct tt_tables *tables);
