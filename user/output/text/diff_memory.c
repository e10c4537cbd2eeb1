/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/diff_memory.h"

#include <math.h>

#include "compare/figures.h"
#include "output/text/cells.h"

#define SHOWN_ROWS 10
#define LEAST_OF_A_NAME (1 << 20)
#define LEAST_OF_A_SITE (64 << 10)

static const struct {
	const char *heading, *name;
} titles[TT_DELTA_LIST_COUNT] = {
	[TT_DELTA_KINDS] = { "Resident memory at the end, by kind" },
	[TT_DELTA_NAMES] = { "Resident memory at the end, by change", "name" },
	[TT_DELTA_HEAP] = { "Heap allocated in the window and live at its end, by change", "site" },
	[TT_DELTA_MAPPINGS] = { "Mappings made in the window and there at its end, by change",
				"site" },
};

static struct tt_figure format_growth(double growth)
{
	return isnan(growth) ? (struct tt_figure){ "n/a" }
			     : tt_format_difference(TT_UNIT_BYTES, growth);
}

static void add_row(struct tt_table *table, enum tt_memory_delta_list list,
		    const struct tt_memory_delta *row, bool is_total)
{
	double difference = row->bytes[1] - row->bytes[0];
	bool is_site = list >= TT_DELTA_HEAP;

	if (!tt_table_begin_row(table))
		return;
	tt_table_word(table, "kind", row->kind);
	tt_table_name(table, titles[list].name,
		      !is_site	   ? tt_format_path(row->name).text
		      : *row->name ? row->name
				   : "(no stack)");
	tt_table_number(table, "before", tt_format_amount(TT_UNIT_BYTES, row->bytes[0]).text);
	tt_table_number(table, "after", tt_format_amount(TT_UNIT_BYTES, row->bytes[1]).text);
	if (is_total && is_site)
		return;
	tt_table_styled(table, TT_COLUMN_NUMBER, "change",
			row->notable ? TT_STYLE_STRONG : TT_STYLE_FAINT, "%s",
			tt_format_difference(TT_UNIT_BYTES, difference).text);
	if (is_total || list == TT_DELTA_NAMES)
		return;
	tt_table_number(table, "growth/s", format_growth(row->growth[0]).text);
	tt_table_cell(table, TT_COLUMN_MARK, NULL, " -> %s", format_growth(row->growth[1]).text);
}

static void tell_coverage(struct tt_page *page, const struct tt_pair *total)
{
	enum tt_status status = tt_pair_status(total);
	const struct tt_query_result *worse =
		total->before.status == status ? &total->before : &total->after;

	if (status >= TT_PARTIAL)
		tt_page_item(page, TT_STYLE_CAUTION, "  ", "%s%s %s: %s",
			     status == TT_UNAVAILABLE ? "not comparable: " : "",
			     tt_status_name(status),
			     total->before.status == total->after.status ? "on both sides"
			     : worse == &total->before			 ? "before"
									 : "after",
			     worse->reason);
}

static void write_list(struct tt_page *page, const struct tt_diff *diff,
		       enum tt_memory_delta_list list)
{
	const struct tt_memory_deltas *deltas = &diff->memory.lists[list];
	const struct tt_pair *total = &deltas->total;
	struct tt_memory_delta whole = {
		.kind = list >= TT_DELTA_HEAP ? "" : "total",
		.name = list >= TT_DELTA_HEAP ? "total" : "",
		.bytes = { total->before.value, total->after.value },
	};
	struct tt_table table = tt_table_on(page, titles[list].heading, SHOWN_ROWS);
	double least = list == TT_DELTA_NAMES ? LEAST_OF_A_NAME : LEAST_OF_A_SITE;
	bool by_window = false;

	if (total->before.status == TT_UNAVAILABLE && total->after.status == TT_UNAVAILABLE)
		return;
	if (list != TT_DELTA_NAMES && deltas->rows.count)
		add_row(&table, list, &whole, true);
	tt_vector_each(row, &deltas->rows) {
		if (list == TT_DELTA_KINDS || fabs(row->change) >= least)
			add_row(&table, list, row, false);
		else
			by_window |= fabs(row->bytes[1] - row->bytes[0] - row->change) >= least;
	}
	tt_table_print(&table);
	if (list == TT_DELTA_NAMES)
		return;
	if (!table.row_count && tt_pair_status(total) >= TT_PARTIAL)
		tt_page_heading(page, "%s", titles[list].heading);
	if (list == TT_DELTA_KINDS && table.row_count && diff->memory.adds_processes)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "Each process counts in full, as it was last read before its exit.");
	if (by_window)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "Sites are left out whose change a longer or busier window explains.");
	tell_coverage(page, total);
}

void tt_diff_write_memory(struct tt_page *page, const struct tt_diff *diff)
{
	for (enum tt_memory_delta_list list = 0; list < TT_DELTA_LIST_COUNT; list++)
		write_list(page, diff, list);
}
