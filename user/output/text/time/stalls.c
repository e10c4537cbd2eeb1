/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The longest gaps and slowest steps, as text. */
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 8
#define SHOWN_UNKNOWN 2 /* at least, since the longest of all may be among them */

static const char *const edges[] = {
	[TT_EDGE_NONE] = "",
	[TT_EDGE_START] = " from the start",
	[TT_EDGE_END] = " to the end",
	[TT_EDGE_BOTH] = " throughout",
	[TT_EDGE_EXIT] = " until exit",
};

static void add_stall(struct tt_table *table, const struct tt_report *report,
		      const struct tt_stall_row *stall)
{
	tt_table_begin_row(table);
	tt_table_name(table, "cause", *stall->name ? stall->name : tt_cause_names[stall->cause]);
	tt_table_cell(table, TT_COLUMN_WORD, "kind", "%s%s", tt_stall_kind_names[stall->kind],
		      edges[stall->edge]);
	tt_table_number(table, "at", tt_format_moment(report, stall->start_ns).text);
	tt_table_time(table, "length", stall->end_ns - stall->start_ns);
	tt_table_cell(table, TT_COLUMN_NUMBER, "explained", "%s%s",
		      stall->cause == TT_CAUSE_THROTTLING ? "<= " : "",
		      stall->cause ? tt_format_duration(stall->cause_ns).text : "");
	tt_table_cell(table, TT_COLUMN_NUMBER, "thread", "%u", stall->tid);
	tt_table_name(table, "site", tt_stack_text(stall->stack).text);
	tt_table_pid(table, report, stall->pid);
}

/* Those with a cause come first, since the others may be idle time. */
void tt_section_stalls(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Longest gaps and slowest steps", 0);
	size_t unknown = 0;

	if (!report->stalls.count)
		return;
	tt_vector_each(stall, &report->stalls)
		unknown += !stall->cause;
	tt_vector_each(stall, &report->stalls)
		if (stall->cause && table.row_count < SHOWN_ROWS - TT_MIN(unknown, SHOWN_UNKNOWN))
			add_stall(&table, report, stall);
	tt_vector_each(stall, &report->stalls)
		if (!stall->cause && table.row_count < SHOWN_ROWS)
			add_stall(&table, report, stall);
	tt_table_print(&table);
	tt_page_more(page, SHOWN_ROWS, report->stalls.count + report->unlisted_stalls.count);
}
