/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What would be probed and what not, as text. */
#pragma once

#include "output/writer/page.h"
#include "packs/plan.h"

/* Large groups of functions are only counted, unless @verbose. */
void tt_plan_listing_write_text(struct tt_page *page, const struct tt_plan_listing *listing,
				const struct tt_catalog *catalog, bool verbose);
