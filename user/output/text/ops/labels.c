/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The program's own ranges, as text. */
#include "model/ops/labels.h"

#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_LABELS 12

static void add_times(struct tt_table *table, const struct tt_label_row *row, bool nested)
{
	if (!row->timed) {
		tt_table_number(table, "total", "n/a");
		tt_table_skip(table, 4);
		return;
	}
	tt_table_time(table, "total", row->total_ns);
	tt_table_number(table, "self", nested ? tt_format_duration(row->self_ns).text : "");
	tt_table_time(table, "p50", row->p50_ns);
	tt_table_time(table, "p99", row->p99_ns);
	tt_table_time(table, "worst", row->worst_ns);
}

void tt_section_labels(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Labels, by total time", SHOWN_LABELS);
	bool nested = false, untimed = false;

	tt_vector_each(row, &report->labels)
		nested |= row->self_ns < row->total_ns;
	tt_table_each(&table, row, &report->labels) {
		tt_table_name(&table, "label", *row->name ? row->name : "\"\"");
		tt_table_count(&table, "count", row->count);
		add_times(&table, row, nested);
		tt_table_number(&table, "untimed",
				tt_format_any_count(row->count - row->timed).text);
		untimed |= row->timed < row->count;
	}
	tt_table_print(&table);
	if (untimed)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "untimed: ranges with no identity overlapped, so their ends cannot be "
			     "told apart");
	if (report->labels.count)
		tt_print_coverage(page, &report->domains[TT_DOMAIN_LABELS]);
}
