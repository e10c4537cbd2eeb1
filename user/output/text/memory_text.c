/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/labels.h"
#include "output/text/memory.h"
#include "output/text/report_text.h"

#define SHOWN_ROWS 24

static bool has_more_than_host(const struct tt_report *report)
{
	tt_vector_each(row, &report->memory)
		if (row->place.memory != TT_MEMORY_HOST)
			return true;
	tt_vector_each(row, &report->failed_allocations)
		if (row->place.memory != TT_MEMORY_HOST)
			return true;
	return false;
}

struct tt_figure tt_format_place(const struct tt_report *report, struct tt_place place)
{
	return has_more_than_host(report) ? tt_label_place(place) : (struct tt_figure){};
}

void tt_section_memory(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->memory.count, SHOWN_ROWS);
	struct tt_table table = {
		.page = page,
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

	if (!shown || !has_more_than_host(report))
		return;
	tt_page_heading(page, "Memory in the window, by device");
	for (size_t index = 0; index < shown; index++) {
		const struct tt_memory_row *row = &report->memory.items[index];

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
	tt_page_more(page, shown, report->memory.count);
}

static void add_gauge(struct tt_table *table, const struct tt_gauge *gauge)
{
	tt_table_text(table, gauge->known ? tt_format_bytes(gauge->bytes).text : "n/a");
	tt_table_text(table, gauge->known ? tt_format_bytes(gauge->peak_bytes).text : "n/a");
}

void tt_section_allocators(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->allocators.count, SHOWN_ROWS);
	struct tt_table table = {
		.page = page,
		.columns = {
			{ "memory", TT_COLUMN_WORD },
			{ "allocated", TT_COLUMN_NUMBER },
			{ "at most", TT_COLUMN_NUMBER },
			{ "reserved", TT_COLUMN_NUMBER },
			{ "at most", TT_COLUMN_NUMBER },
			{ "pid", TT_COLUMN_NUMBER },
		},
	};

	if (!shown)
		return;
	tt_page_heading(page, "The allocators' own totals, as last reported");
	for (size_t index = 0; index < shown; index++) {
		const struct tt_allocator_row *row = &report->allocators.items[index];

		tt_table_text(&table, tt_label_place(row->place).text);
		add_gauge(&table, &row->allocated);
		add_gauge(&table, &row->reserved);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
	tt_page_more(page, shown, report->allocators.count);
}
