/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Picks sets of packs from a catalog. */
#pragma once

#include "packs/pack.h"

static inline tt_pack_set tt_catalog_wanting(const struct tt_catalog *catalog,
					     const struct tt_module_name *module)
{
	tt_pack_set packs = 0;

	for (size_t i = 0; i < catalog->packs.count; i++)
		if (tt_pack_wants(catalog, &catalog->packs.items[i], module))
			packs |= TT_PACK_BIT(i);
	return packs;
}

static inline tt_pack_set tt_catalog_runtimes(const struct tt_catalog *catalog, tt_pack_set packs)
{
	for (size_t i = 0; i < catalog->packs.count; i++)
		if (catalog->packs.items[i].helper)
			packs &= ~TT_PACK_BIT(i);
	return packs;
}
