/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What would be probed and what not, as JSON. */
#pragma once

#include <stdio.h>

#include "packs/plan.h"

void tt_plan_listing_write_json(FILE *stream, const struct tt_plan_listing *listing,
				const struct tt_catalog *catalog);
