/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A model's layers, and its ops by layer and by line, as text. */
#include "model/ops/layers.h"

#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_LAYERS 10
#define SHOWN_LAYER_OPS 6
#define SHOWN_LINES 6

static void print_layers(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Layers, by self time", SHOWN_LAYERS);
	uint64_t all_ns = 0;

	tt_vector_each(row, &report->layers)
		all_ns += row->self_ns;
	tt_table_each(&table, row, &report->layers) {
		tt_table_name(&table, "class", row->name);
		tt_table_count(&table, "count", row->count);
		tt_table_time(&table, "self", row->self_ns);
		tt_table_number(&table, "of all layers",
				tt_format_share(row->self_ns, all_ns).text);
		tt_table_time(&table, "total", row->total_ns);
		tt_table_number(&table, "raised", tt_format_any_count(row->unwound).text);
	}
	tt_table_print(&table);
	if (report->layers.count)
		tt_print_coverage(page, &report->domains[TT_DOMAIN_LAYERS]);
}

void tt_section_layers(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Top ops, by layer", SHOWN_LAYER_OPS);

	print_layers(page, report);
	tt_table_each(&table, row, &report->layer_ops) {
		tt_table_name(&table, "op", row->op);
		tt_table_name(&table, "in layer", row->layer);
		tt_table_count(&table, "count", row->count);
		tt_table_time(&table, "self", row->self_ns);
		tt_table_number(
			&table, "of all ops",
			tt_format_share(row->self_ns, report->summary.total_op_self_ns).text);
	}
	tt_table_print(&table);
}

/* A runtime that runs a whole graph in one call has all its ops at one line. */
static bool has_several_lines(const struct tt_report *report)
{
	tt_vector_each(row, &report->op_lines)
		if (*row->line && strcmp(row->line, report->op_lines.items->line) != 0)
			return true;
	return false;
}

void tt_section_op_lines(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Top ops, by Python line", SHOWN_LINES);

	if (!has_several_lines(report))
		return;
	tt_vector_each(row, &report->op_lines) {
		const struct tt_frame *site = tt_stack_call_site(row->stack);

		if (!site || !tt_table_begin_row(&table))
			continue;
		if (row->sampled && table.row_count <= SHOWN_LINES)
			table.heading = "Top ops, by Python line (~ sampled)";
		tt_table_name(&table, "op", row->op);
		tt_table_name(&table, "line", row->line);
		tt_table_name(&table, "called from",
			      site == row->stack.frames ? "" : tt_frame_text(site).text);
		tt_table_cell(&table, TT_COLUMN_NUMBER, "self", "%s%s", row->sampled ? "~" : "",
			      tt_format_duration(row->self_ns).text);
	}
	tt_table_print(&table);
}
