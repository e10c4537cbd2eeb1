/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives a report that was saved without "domains" what that key would have said. */
#pragma once

#include "compare/json_path.h"
#include "model/domains.h"

/* @totals is the report's coverage, and @domains starts as zeros. Reasons may point into @root. */
void tt_migrate_domains(const cJSON *root, const struct tt_coverage *totals,
			struct tt_coverage *domains);

/* Gives each op that lacks a net time its self time as that. Returns 0 or -ENOMEM. */
int tt_migrate_ops(cJSON *root);
