/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What both forms of a plan's listing look up in it. */
#pragma once

#include "packs/plan.h"

static inline const char *tt_pack_name_of(const struct tt_catalog *catalog, uint32_t probe)
{
	return catalog->packs.items[catalog->probes.items[probe].spec.pack].name;
}

/* NULL if only its exits are probed. */
static inline const struct tt_plan_point *tt_entry_of(const struct tt_plan *plan,
						      const struct tt_plan_function *function)
{
	for (uint32_t index = 0; index < function->point_count; index++)
		if (plan->points.items[function->first_point + index].flags & TT_HOOK_ENTRY)
			return &plan->points.items[function->first_point + index];
	return NULL;
}
