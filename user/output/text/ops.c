/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A model's ops, nodes and steps, and where its graphs ran, as text. */
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_OPS 12
#define SHOWN_STEPS 8
#define SHOWN_NODES 6
#define SHOWN_GRAPHS 8

void tt_section_ops(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = {
		.page = page,
		.heading = "Top ops, by self time",
		.most_rows = SHOWN_OPS,
		.columns = {
			{ "op", TT_COLUMN_NAME },
			{ "count", TT_COLUMN_NUMBER },
			{ "self", TT_COLUMN_NUMBER },
			{ "share", TT_COLUMN_NUMBER },
			{ "total", TT_COLUMN_NUMBER },
			{ "p50", TT_COLUMN_NUMBER },
			{ "p99", TT_COLUMN_NUMBER },
			{ "unwound", TT_COLUMN_NUMBER },
			{ "probes", TT_COLUMN_NUMBER },
		},
	};
	bool flagged = false;

	tt_table_each(&table, op, &report->ops) {
		tt_table_text(&table, op->name);
		tt_table_text(&table, tt_format_count(op->count).text);
		tt_table_text(&table, tt_format_duration(op->self_ns).text);
		tt_table_text(&table,
			      tt_format_share(op->self_ns, report->summary.total_op_self_ns).text);
		tt_table_text(&table, tt_format_duration(op->total_ns).text);
		tt_table_text(&table, tt_format_duration(op->p50_ns).text);
		tt_table_text(&table, tt_format_duration(op->p99_ns).text);
		tt_table_text(&table, op->unwound ? tt_format_count(op->unwound).text : "");
		tt_table_text(&table, tt_op_is_mostly_probes(op) ? "mostly" : "");
		flagged |= tt_op_is_mostly_probes(op);
	}
	tt_table_print(&table);
	if (flagged)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "mostly: over half of the op's self time is the cost of its probes");
}

void tt_section_steps(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = {
		.page = page,
		.heading = "Steps",
		.most_rows = SHOWN_STEPS,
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

	tt_table_each(&table, row, &report->steps) {
		tt_table_text(&table, row->pack);
		tt_table_text(&table, tt_format_count(row->count).text);
		tt_table_text(&table, tt_format_duration(row->total_ns).text);
		tt_table_text(&table, tt_format_duration(row->p50_ns).text);
		tt_table_text(&table, tt_format_duration(row->p99_ns).text);
		tt_table_text(&table, tt_format_duration(row->worst_ns).text);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}

void tt_section_nodes(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = {
		.page = page,
		.heading = "Top nodes, by self time",
		.most_rows = SHOWN_NODES,
		.columns = {
			{ "node", TT_COLUMN_NAME },
			{ "op", TT_COLUMN_NAME },
			{ "count", TT_COLUMN_NUMBER },
			{ "self", TT_COLUMN_NUMBER },
		},
	};

	tt_table_each(&table, row, &report->nodes) {
		tt_table_text(&table, row->name);
		tt_table_text(&table, row->op);
		tt_table_text(&table, tt_format_count(row->count).text);
		tt_table_text(&table, tt_format_duration(row->self_ns).text);
	}
	tt_table_print(&table);
}

void tt_section_graphs(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = {
		.page = page,
		.heading = "Graphs, by backend",
		.most_rows = SHOWN_GRAPHS,
		.columns = {
			{ "backend", TT_COLUMN_NAME },
			{ "count", TT_COLUMN_NUMBER },
			{ "in the call", TT_COLUMN_NUMBER },
			{ "untimed", TT_COLUMN_NUMBER },
		},
	};

	tt_table_each(&table, row, &report->graphs) {
		uint64_t untimed = row->count - row->timed;

		tt_table_text(&table, row->backend);
		tt_table_text(&table, tt_format_count(row->count).text);
		tt_table_text(&table, row->timed ? tt_format_duration(row->total_ns).text : "n/a");
		tt_table_text(&table, row->timed && untimed ? tt_format_count(untimed).text : "");
	}
	tt_table_print(&table);
}
