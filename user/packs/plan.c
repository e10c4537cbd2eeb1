/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/plan.h"

void tt_plan_clear(struct tt_plan *plan)
{
	tt_names_clear(&plan->names);
	tt_vector_clear(&plan->functions);
	tt_vector_clear(&plan->points);
	tt_vector_clear(&plan->gaps);
	tt_vector_clear(&plan->entries);
}

void tt_plan_listing_clear(struct tt_plan_listing *listing)
{
	tt_vector_each(module, &listing->modules) {
		tt_vector_each(plan, &module->plans)
			tt_plan_clear(plan);
		tt_vector_clear(&module->plans);
		free(module->path);
	}
	tt_vector_clear(&listing->modules);
}

tt_pack_set tt_plan_found_packs(const struct tt_plan *plan)
{
	tt_pack_set packs = 0;

	tt_vector_each(entry, &plan->entries)
		packs |= TT_PACK_BIT(entry->key % TT_MAX_PACKS);
	return packs;
}
