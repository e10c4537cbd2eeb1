/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tables that turn a number, which a probe reads, into a name. */
#pragma once

#include "packs/plan.h"

/*
 * Adds what this file knows of a probe's table to @plan. Fails with -ENOENT if the function that
 * should index one is here, but does not.
 */
int tt_name_table_plan(const struct tt_name_table *table, uint32_t probe, struct tt_binary *binary,
		       struct tt_plan *plan);
