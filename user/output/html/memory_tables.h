/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The page's data on resident memory, the heap, mappings and Python's objects. */
#pragma once

#include "model/report.h"
#include "output/writer/json.h"

/* Fails only with -ENOMEM. */
int tt_html_write_memory_tables(struct tt_json *json, const char *key,
				const struct tt_report *report);
