/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where the memory is that the allocators hand out, as text. */
#include "output/labels.h"
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 24

void tt_section_memory(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = {
		.page = page,
		.heading = "Memory in the window, by device",
		.most_rows = SHOWN_ROWS,
		.columns = {
			{ "memory", TT_COLUMN_WORD },
			{ "tier", TT_COLUMN_WORD },
			{ "allocations", TT_COLUMN_NUMBER },
			{ "frees", TT_COLUMN_NUMBER },
			{ "allocated", TT_COLUMN_NUMBER },
			{ "peak", TT_COLUMN_NUMBER },
			{ "live at the end", TT_COLUMN_NUMBER },
			{ "pid", TT_COLUMN_NUMBER },
		},
	};

	if (!tt_has_more_than_host(report))
		return;
	tt_table_each(&table, row, &report->memory) {
		tt_table_text(&table, tt_label_place(row->place).text);
		tt_table_text(&table, tt_tier_name(row->tier));
		tt_table_text(&table, tt_format_count(row->allocations).text);
		tt_table_text(&table, tt_format_count(row->frees).text);
		tt_table_text(&table, tt_format_bytes(row->allocated_bytes).text);
		tt_table_text(&table, tt_format_bytes(row->peak_bytes).text);
		tt_table_text(&table, tt_format_bytes(row->live_bytes).text);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}

static void add_gauge(struct tt_table *table, const struct tt_gauge *gauge)
{
	tt_table_text(table, gauge->known ? tt_format_bytes(gauge->bytes).text : "n/a");
	tt_table_text(table, gauge->known ? tt_format_bytes(gauge->peak_bytes).text : "n/a");
}

void tt_section_allocators(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = {
		.page = page,
		.heading = "The allocators' own totals, as last reported",
		.most_rows = SHOWN_ROWS,
		.columns = {
			{ "memory", TT_COLUMN_WORD },
			{ "allocated", TT_COLUMN_NUMBER },
			{ "at most", TT_COLUMN_NUMBER },
			{ "reserved", TT_COLUMN_NUMBER },
			{ "at most", TT_COLUMN_NUMBER },
			{ "pid", TT_COLUMN_NUMBER },
		},
	};

	tt_table_each(&table, row, &report->allocators) {
		tt_table_text(&table, tt_label_place(row->place).text);
		add_gauge(&table, &row->allocated);
		add_gauge(&table, &row->reserved);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}
