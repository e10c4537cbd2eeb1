/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sections of the text report, in order. One with nothing to say prints nothing. */
#pragma once

#include "base/units.h"
#include "output/report.h"
#include "output/writer/table.h"

/* report_text.c */
const char *tt_status_mark(enum tt_status status);
enum tt_style tt_status_style(enum tt_status status);

/* How long after the first window opened. */
struct tt_figure tt_format_moment(const struct tt_report *report, uint64_t time_ns);

/* report_text_summary.c */
void tt_section_totals(struct tt_page *page, const struct tt_report *report);
void tt_section_pairings(struct tt_page *page, const struct tt_report *report);

/* report_text_lists.c */

/* Its site, and the next callers of the same kind. */
void tt_print_stack(struct tt_page *page, const char *margin, struct tt_stack stack);
const char *tt_op_label(const char *op);
void tt_table_pid(struct tt_table *table, const struct tt_report *report, uint32_t pid);
void tt_section_ops(struct tt_page *page, const struct tt_report *report);
void tt_section_live(struct tt_page *page, const struct tt_report *report);
void tt_section_double_frees(struct tt_page *page, const struct tt_report *report);
void tt_section_failures(struct tt_page *page, const struct tt_report *report);

/* report_text_unseen.c */
void tt_section_unseen(struct tt_page *page, const struct tt_report *report);
