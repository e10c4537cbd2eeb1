/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/report_model.h"

#include "output/text/report_text.h"

#define SHOWN_STEPS 8
#define SHOWN_NODES 6
#define SHOWN_GRAPHS 8

void tt_section_steps(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->steps.count, SHOWN_STEPS);
	struct tt_table table = {
		.page = page,
		.columns = {
			{ "runtime", TT_COLUMN_NAME },
			{ "count", TT_COLUMN_NUMBER },
			{ "total", TT_COLUMN_NUMBER },
			{ "p50", TT_COLUMN_NUMBER },
			{ "p99", TT_COLUMN_NUMBER },
			{ "worst", TT_COLUMN_NUMBER },
			{ "pid", TT_COLUMN_NUMBER },
		},
	};

	if (!shown)
		return;
	tt_page_heading(page, "Steps");
	for (size_t index = 0; index < shown; index++) {
		const struct tt_step_row *row = &report->steps.items[index];

		tt_table_text(&table, row->pack);
		tt_table_text(&table, tt_format_count(row->count).text);
		tt_table_text(&table, tt_format_duration(row->total_ns).text);
		tt_table_text(&table, tt_format_duration(row->p50_ns).text);
		tt_table_text(&table, tt_format_duration(row->p99_ns).text);
		tt_table_text(&table, tt_format_duration(row->worst_ns).text);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
	tt_page_more(page, shown, report->steps.count);
}

void tt_section_nodes(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->nodes.count, SHOWN_NODES);
	struct tt_table table = {
		.page = page,
		.columns = {
			{ "node", TT_COLUMN_NAME },
			{ "op", TT_COLUMN_NAME },
			{ "count", TT_COLUMN_NUMBER },
			{ "self", TT_COLUMN_NUMBER },
		},
	};

	if (!shown)
		return;
	tt_page_heading(page, "Top nodes, by self time");
	for (size_t index = 0; index < shown; index++) {
		const struct tt_node_row *row = &report->nodes.items[index];

		tt_table_text(&table, row->name);
		tt_table_text(&table, row->op);
		tt_table_text(&table, tt_format_count(row->count).text);
		tt_table_text(&table, tt_format_duration(row->self_ns).text);
	}
	tt_table_print(&table);
	tt_page_more(page, shown, report->nodes.count);
}

void tt_section_graphs(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->graphs.count, SHOWN_GRAPHS);
	struct tt_table table = {
		.page = page,
		.columns = {
			{ "backend", TT_COLUMN_NAME },
			{ "count", TT_COLUMN_NUMBER },
			{ "in the call", TT_COLUMN_NUMBER },
			{ "untimed", TT_COLUMN_NUMBER },
		},
	};

	if (!shown)
		return;
	tt_page_heading(page, "Graphs, by backend");
	for (size_t index = 0; index < shown; index++) {
		const struct tt_graph_row *row = &report->graphs.items[index];
		uint64_t untimed = row->count - row->timed;

		tt_table_text(&table, row->backend);
		tt_table_text(&table, tt_format_count(row->count).text);
		tt_table_text(&table, row->timed ? tt_format_duration(row->total_ns).text : "n/a");
		tt_table_text(&table, row->timed && untimed ? tt_format_count(untimed).text : "");
	}
	tt_table_print(&table);
	tt_page_more(page, shown, report->graphs.count);
}
