/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "output/writer/page.h"
#include "packs/plan.h"

void tt_survey_write_json(FILE *stream, const struct tt_plan_listing *survey,
			  const struct tt_catalog *catalog);

/* Large groups of functions are only counted, unless @verbose. */
void tt_survey_write_text(struct tt_page *page, const struct tt_plan_listing *survey,
			  const struct tt_catalog *catalog, bool verbose);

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
