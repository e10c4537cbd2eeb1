/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sections of both reports that say where memory is. */
#pragma once

#include "base/units.h"
#include "output/report.h"

/* memory_json.c */
void tt_place_write_json(struct tt_json *json, struct tt_place place);
void tt_memory_write_json(struct tt_json *json, const char *key, const struct tt_report *report);
void tt_allocators_write_json(struct tt_json *json, const char *key,
			      const struct tt_report *report);

/* memory_text.c. The place is an empty text if the report knows of host memory alone. */
struct tt_figure tt_format_place(const struct tt_report *report, struct tt_place place);
void tt_section_memory(struct tt_page *page, const struct tt_report *report);
void tt_section_allocators(struct tt_page *page, const struct tt_report *report);

/* ledger.c */
void tt_ledger_write_json(struct tt_json *json, const char *key, const struct tt_report *report);
void tt_section_ledger(struct tt_page *page, const struct tt_report *report);
