/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where the memory is that the allocators hand out, as text. */
#include "output/captions.h"
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 24

void tt_section_memory(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Memory in the window, by device", SHOWN_ROWS);

	if (!tt_has_more_than_host(report))
		return;
	tt_table_each(&table, row, &report->memory) {
		tt_table_word(&table, "memory", tt_caption_place(row->place).text);
		tt_table_word(&table, "tier", tt_tier_name(row->tier));
		tt_table_count(&table, "allocations", row->allocations);
		tt_table_count(&table, "frees", row->frees);
		tt_table_bytes(&table, "allocated", row->allocated_bytes);
		tt_table_bytes(&table, "peak", row->peak_bytes);
		tt_table_bytes(&table, "live at the end", row->live_bytes);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}

static void add_gauge(struct tt_table *table, const char *title, const struct tt_gauge *gauge)
{
	tt_table_number(table, title, gauge->known ? tt_format_bytes(gauge->bytes).text : "n/a");
	tt_table_number(table, "at most",
			gauge->known ? tt_format_bytes(gauge->peak_bytes).text : "n/a");
}

void tt_section_allocators(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table =
		tt_table_on(page, "The allocators' own totals, as last reported", SHOWN_ROWS);

	tt_table_each(&table, row, &report->allocators) {
		tt_table_word(&table, "memory", tt_caption_place(row->place).text);
		add_gauge(&table, "allocated", &row->allocated);
		add_gauge(&table, "reserved", &row->reserved);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}
