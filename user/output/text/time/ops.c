/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A model's ops and nodes, and where its graphs ran, as text. */
#include <math.h>

#include "output/text/cells.h"
#include "output/text/first_screen.h"
#include "output/text/sections.h"

#define SHOWN_OPS 12
#define SHOWN_NODES 6
#define SHOWN_GRAPHS 8
#define NEGLIGIBLE 50 /* a fiftieth */

static int compare_net_times(const void *left, const void *right)
{
	const struct tt_op_row *a = left, *b = right;

	return TT_COMPARE(tt_op_net_ns(b), tt_op_net_ns(a)) ?: strcmp(a->name, b->name);
}

static void add_op(struct tt_table *table, const struct tt_op_row *op, uint64_t all_ns)
{
	tt_table_name(table, "op", op->name);
	tt_table_count(table, "count", op->count);
	tt_table_cell(table, TT_COLUMN_NUMBER, "self", "%s%s",
		      tt_op_net_ns(op) < op->self_ns ? "~" : "",
		      tt_format_duration(tt_op_net_ns(op)).text);
	tt_table_number(table, "of all ops", tt_format_share(tt_op_net_ns(op), all_ns).text);
	tt_table_sampled_time(table, "CPU wait", op->cpu_wait_ns);
	tt_table_sampled_time(table, "GIL wait", op->gil_ns);
	if (!table->excerpt) {
		tt_table_time(table, "total", op->total_ns);
		tt_table_time(table, "p50", op->p50_ns);
		tt_table_time(table, "p99", op->p99_ns);
		tt_table_number(table, "unwound", tt_format_any_count(op->unwound).text);
	}
	tt_table_number(table, "probes", tt_op_is_mostly_probes(op) ? "mostly" : "");
}

/* What the ops waited for a CPU or the GIL; 0 if that is too little to mention. */
static uint64_t notable_waits(const struct tt_report *report)
{
	uint64_t wait_ns = 0;

	tt_vector_each(op, &report->ops)
		wait_ns += op->self_ns - tt_op_net_ns(op);
	return wait_ns > report->summary.total_op_self_ns / NEGLIGIBLE ? wait_ns : 0;
}

static void print_ops(struct tt_table *table, const struct tt_report *report)
{
	TT_VECTOR(struct tt_op_row) ops = { 0 };
	uint64_t all_ns = report->summary.total_op_self_ns, wait_ns = notable_waits(report);
	bool flagged = false, waits = wait_ns;

	all_ns -= TT_MIN(all_ns, wait_ns);
	tt_vector_each(op, &report->ops) {
		struct tt_op_row shown = *op;

		if (!waits)
			shown.cpu_wait_ns = shown.gil_ns = 0;
		table->page->out_of_memory |= tt_vector_push(&ops, shown) != 0;
	}
	tt_vector_sort(&ops, compare_net_times);
	tt_table_each(table, op, &ops) {
		add_op(table, op, all_ns);
		flagged |= tt_op_is_mostly_probes(op);
	}
	tt_vector_clear(&ops);
	if (waits && table->excerpt)
		table->heading = "Top ops, by self time less the waits in it (~ sampled)";
	tt_table_print(table);
	if (waits && !table->excerpt)
		tt_page_item(table->page, TT_STYLE_FAINT, "  ",
			     "~ sampled: the waits are taken out of self, but not out of total, "
			     "p50 or p99");
	if (flagged && !table->excerpt)
		tt_page_item(table->page, TT_STYLE_FAINT, "  ",
			     "mostly: over half of the op's self time is the cost of its probes");
}

/* The error of a row is that of its time, which has the error of all the ops' time in it too. */
static uint64_t error_of_share(const struct tt_sampled_op_row *op, uint64_t all_ns, double grain)
{
	struct tt_estimate estimate = { op->self_ns, .variance = INFINITY, .grain = grain };

	tt_estimate_bound(&estimate, all_ns);
	return TT_MIN(tt_estimate_error(&estimate), op->error_ns);
}

static void print_sampled_ops(struct tt_table *table, const struct tt_report *report)
{
	double grain = (double)report->sampling.period_ns;
	uint64_t all_ns = 0;

	tt_vector_each(op, &report->sampled_ops) {
		all_ns += op->self_ns;
		if (op->samples)
			grain = TT_MAX(grain, (double)op->self_ns / (double)op->samples);
	}
	tt_vector_each(op, &report->sampled_ops) {
		if ((table->excerpt && !op->self_ns) || !tt_table_begin_row(table))
			continue;
		tt_table_name(table, "op", op->name);
		tt_table_sampled_time(table, "self", op->self_ns);
		if (op->self_ns)
			tt_table_estimate(table, "of all ops", op->self_ns,
					  error_of_share(op, all_ns, grain), all_ns);
		else
			tt_table_skip(table, 1);
		if (table->excerpt)
			continue;
		tt_table_count(table, "samples", op->samples);
		tt_table_sampled_time(table, "spinning in it", op->spin_ns);
		tt_table_sampled_time(table, "CPU wait", op->cpu_wait_ns);
		tt_table_sampled_time(table, "GIL wait", op->gil_ns);
	}
	tt_table_print(table);
}

void tt_write_top_ops(struct tt_page *page, const struct tt_report *report, size_t rows)
{
	bool sampled = tt_prefers_sampled_ops(report);
	struct tt_table table =
		tt_table_on(page, sampled ? "Top ops" TT_SAMPLED : "Top ops, by self time", rows);

	table.excerpt = true;
	if (rows && sampled)
		print_sampled_ops(&table, report);
	else if (rows)
		print_ops(&table, report);
}

void tt_section_ops(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Ops, from probes", SHOWN_OPS);

	print_ops(&table, report);
}

void tt_section_sampled_ops(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Ops, from samples" TT_SAMPLED, SHOWN_OPS);

	print_sampled_ops(&table, report);
}

void tt_section_nodes(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Top nodes, by self time", SHOWN_NODES);

	if (notable_waits(report))
		table.heading = "Top nodes, by self time with the waits for a CPU or the GIL in it";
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
