/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sections of the text that say where memory is. */
#pragma once

#include "base/units.h"
#include "output/report.h"

/* memory_text.c. The place is an empty text if the report knows of host memory alone. */
struct tt_figure tt_format_place(const struct tt_report *report, struct tt_place place);
void tt_section_memory(struct tt_page *page, const struct tt_report *report);
void tt_section_allocators(struct tt_page *page, const struct tt_report *report);

/* ledger.c */
void tt_section_ledger(struct tt_page *page, const struct tt_report *report);
