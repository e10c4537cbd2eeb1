/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The time spent compiling, as text. */
#include "model/ops/compilations.h"

#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 8

void tt_section_compilations(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Compiling, by function", SHOWN_ROWS);

	tt_table_each(&table, row, &report->compilations) {
		tt_table_name(&table, "function", tt_compilation_name(row));
		tt_table_number(&table, "count", tt_format_any_count(row->count).text);
		tt_table_number(&table, "at an edge", tt_format_any_count(row->cut).text);
		tt_table_number(&table, "failed", tt_format_any_count(row->failed).text);
		if (row->sampled)
			tt_table_sampled_time(&table, "total", row->total_ns);
		else
			tt_table_time(&table, "total", row->total_ns);
		tt_table_number(&table, "worst", tt_format_any_time(row->worst_ns).text);
		tt_table_name(&table, "site", tt_stack_text(row->stack).text);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}
