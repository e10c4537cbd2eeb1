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
	struct tt_table table = tt_table_on(page, "Top ops, by self time", SHOWN_OPS);
	bool flagged = false;

	tt_table_each(&table, op, &report->ops) {
		tt_table_name(&table, "op", op->name);
		tt_table_count(&table, "count", op->count);
		tt_table_time(&table, "self", op->self_ns);
		tt_table_number(
			&table, "share",
			tt_format_share(op->self_ns, report->summary.total_op_self_ns).text);
		tt_table_time(&table, "total", op->total_ns);
		tt_table_time(&table, "p50", op->p50_ns);
		tt_table_time(&table, "p99", op->p99_ns);
		tt_table_number(&table, "unwound",
				op->unwound ? tt_format_count(op->unwound).text : "");
		tt_table_number(&table, "probes", tt_op_is_mostly_probes(op) ? "mostly" : "");
		flagged |= tt_op_is_mostly_probes(op);
	}
	tt_table_print(&table);
	if (flagged)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "mostly: over half of the op's self time is the cost of its probes");
}

void tt_section_steps(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Steps", SHOWN_STEPS);

	tt_table_each(&table, row, &report->steps) {
		tt_table_name(&table, "runtime", row->pack);
		tt_table_count(&table, "count", row->count);
		tt_table_time(&table, "total", row->total_ns);
		tt_table_time(&table, "p50", row->p50_ns);
		tt_table_time(&table, "p99", row->p99_ns);
		tt_table_time(&table, "worst", row->worst_ns);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}

void tt_section_nodes(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Top nodes, by self time", SHOWN_NODES);

	tt_table_each(&table, row, &report->nodes) {
		tt_table_name(&table, "node", row->name);
		tt_table_name(&table, "op", row->op);
		tt_table_count(&table, "count", row->count);
		tt_table_time(&table, "self", row->self_ns);
	}
	tt_table_print(&table);
}

void tt_section_graphs(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Graphs, by backend", SHOWN_GRAPHS);

	tt_table_each(&table, row, &report->graphs) {
		uint64_t untimed = row->count - row->timed;

		tt_table_name(&table, "backend", row->backend);
		tt_table_count(&table, "count", row->count);
		tt_table_number(&table, "in the call",
				row->timed ? tt_format_duration(row->total_ns).text : "n/a");
		tt_table_number(&table, "untimed",
				row->timed && untimed ? tt_format_count(untimed).text : "");
	}
	tt_table_print(&table);
}
