/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What --heap has seen, as text: live blocks, mappings and Python's objects. */
#include "base/text.h"
#include "model/memory/sums.h"
#include "output/captions.h"
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 10
#define SHOWN_HOLDERS 3
#define UNLISTED 1000 /* a thousandth of the largest site */

static bool are_alike(const struct tt_heap_totals_row *a, const struct tt_heap_totals_row *b)
{
	return a->known == b->known && !strcmp(a->allocator, b->allocator) &&
	       (a->known || !strcmp(a->coverage.reason, b->coverage.reason));
}

/* Of @first and all the processes like it, unless one of those came before. */
static void tell_allocator(struct tt_page *page, const struct tt_report *report,
			   const struct tt_heap_totals_row *first)
{
	struct tt_heap_totals_row sum = { 0 };
	char whose[64] = "", tensors[64] = "";
	size_t count = 0;

	tt_vector_each(row, &report->heaps) {
		if (!are_alike(row, first))
			continue;
		if (row < first)
			return;
		count++;
		sum.allocations += row->allocations;
		sum.frees += row->frees;
		sum.live_allocs += row->live_allocs;
		sum.live_bytes += row->live_bytes;
		sum.tensor_bytes += row->tensor_bytes;
	}
	if (count > 1)
		tt_text_append(whose, " in %zu processes", count);
	else if (report->processes.count > 1)
		tt_text_append(whose, " in pid %u", first->pid);
	if (sum.tensor_bytes)
		tt_text_append(tensors, ", besides %s of tensors",
			       tt_format_bytes(sum.tensor_bytes).text);
	if (!first->known)
		tt_page_item(page, TT_STYLE_CAUTION, "  ", "Not seen%s: %s", whose,
			     first->coverage.reason);
	else
		tt_page_item(
			page, TT_STYLE_PLAIN, "  ",
			"Allocator %s%s: %s in %s block%s%s, after %s allocations and %s frees",
			first->allocator, whose, tt_format_bytes(sum.live_bytes).text,
			tt_format_count(sum.live_allocs).text, tt_plural(sum.live_allocs), tensors,
			tt_format_count(sum.allocations).text, tt_format_count(sum.frees).text);
}

void tt_section_heap(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, NULL, SHOWN_ROWS);
	tt_heap_sums sites = { 0 };

	if (!report->heaps.count)
		return;
	tt_page_heading(page, "Heap: allocated in the %s, and live at its end",
			report->budget.pauses ? "budget's last slice" : "window");
	tt_vector_each(row, &report->heaps)
		tell_allocator(page, report, row);
	page->out_of_memory |= tt_sum_heap_sites(&sites, report) != 0;
	while (table.most_rows > 1 && sites.count &&
	       (table.most_rows > sites.count ||
		sites.items[table.most_rows - 1].bytes < sites.items->bytes / UNLISTED))
		table.most_rows--;
	tt_table_each(&table, row, &sites) {
		tt_table_name(&table, "site", tt_caption_site(row->stack).text);
		tt_table_name(&table, "allocated in", tt_caption_native_site(row->stack).text);
		tt_table_count(&table, "blocks", row->allocs);
		tt_table_bytes(&table, "size", row->bytes);
		tt_table_number(&table, "may be freed",
				tt_format_any_bytes(row->unsure_bytes).text);
		tt_table_number(
			&table, "oldest",
			tt_format_any_time(row->first_ns ? tt_report_age(report, row->first_ns) : 0)
				.text);
		tt_table_pids(&table, report, row->pid);
	}
	tt_table_print(&table);
	tt_vector_clear(&sites);
}

void tt_section_mappings(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table =
		tt_table_on(page, "Mappings: made in the window, and there at its end", SHOWN_ROWS);
	tt_mapping_sums sites = { 0 };

	page->out_of_memory |= tt_sum_mapping_sites(&sites, report) != 0;
	tt_table_each(&table, row, &sites) {
		tt_table_name(&table, "site", tt_caption_mapping_site(row).text);
		tt_table_word(&table, "kind", tt_resident_kind_names[row->kind]);
		tt_table_word(&table, "made for", tt_caption_mapper(row->mapper));
		tt_table_name(&table, "file", basename(row->name));
		tt_table_count(&table, "count", row->count);
		tt_table_bytes(&table, "size", row->bytes);
		tt_table_cell(&table, TT_COLUMN_NUMBER, "touched", "%s%s", row->measured ? "~" : "",
			      row->measured ? tt_format_bytes(row->resident_bytes).text : "n/a");
		tt_table_pids(&table, report, row->pid);
	}
	tt_table_print(&table);
	tt_vector_clear(&sites);
}

void tt_section_python_objects(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(
		page, "Python objects in the arenas that were mapped in the window (~ estimated)",
		SHOWN_ROWS);
	struct tt_table holders =
		tt_table_on(page, "The containers that hold those objects", SHOWN_HOLDERS);
	tt_python_type_sums types = { 0 };

	page->out_of_memory |= tt_sum_python_types(&types, report) != 0;
	tt_table_each(&table, row, &types) {
		tt_table_name(&table, "type", tt_caption_python_type(row));
		tt_table_cell(&table, TT_COLUMN_NUMBER, "objects", "~%s",
			      tt_format_count(row->count).text);
		tt_table_cell(&table, TT_COLUMN_NUMBER, "size", "~%s",
			      tt_format_bytes(row->bytes).text);
		tt_table_pids(&table, report, row->pid);
	}
	tt_table_print(&table);
	tt_vector_clear(&types);
	tt_table_each(&holders, row, &report->python_holders) {
		tt_table_name(&holders, "grown at", tt_caption_site(row->stack).text);
		tt_table_cell(&holders, TT_COLUMN_NUMBER, "objects", "~%s",
			      tt_format_count(row->objects).text);
		tt_table_pid(&holders, report, row->pid);
	}
	tt_table_print(&holders);
}
