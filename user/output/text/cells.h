/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What several sections of the text, and the live view, spell in the same way. */
#pragma once

#include "base/units.h"
#include "model/report.h"
#include "output/writer/table.h"

const char *tt_status_mark(enum tt_status status);
enum tt_style tt_status_style(enum tt_status status);

/* How long after the first window opened. */
struct tt_figure tt_format_moment(const struct tt_report *report, uint64_t time_ns);

bool tt_has_more_than_host(const struct tt_report *report);

/* An empty text if the report knows of host memory alone. */
struct tt_figure tt_format_place(const struct tt_report *report, struct tt_place place);

const char *tt_op_label(const char *op);

/* The last cell of a row. With one process there is no such column. */
void tt_table_pid(struct tt_table *table, const struct tt_report *report, uint32_t pid);

/* Its site, and the next callers of the same kind. */
void tt_print_stack(struct tt_page *page, const char *margin, struct tt_stack stack);
