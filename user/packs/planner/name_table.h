/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tables that turn a number, which a probe reads, into a name. */
#pragma once

#include "packs/document.h"
#include "packs/plan.h"

/* Reads the "table" of a probe whose "key" is compiled already. */
int tt_name_table_read(const struct tt_document *document, const cJSON *object,
		       struct tt_probe *probe);

/*
 * Adds what this file knows of a probe's table to @plan. Fails with -ENOENT if the function that
 * should index one is here, but does not.
 */
int tt_name_table_plan(const struct tt_name_table *table, uint32_t probe, struct tt_binary *binary,
		       struct tt_plan *plan);
