/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Ops by their inputs, as text. */
#include "model/ops/shapes.h"
#include "output/text/sections.h"
#include "output/writer/table.h"

#define SHOWN_SHAPES 12

void tt_section_shapes(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Ops by their inputs", SHOWN_SHAPES);

	tt_table_each(&table, row, &report->shapes) {
		tt_table_name(&table, "op and inputs", row->name);
		tt_table_count(&table, "count", row->count);
		tt_table_time(&table, "self", row->self_ns);
		tt_table_time(&table, "a call", row->self_ns / (row->count ?: 1));
		if (row->flop_ns)
			tt_table_number(&table, "rate",
					tt_format_flop_rate(tt_shape_flop_rate(row)).text);
	}
	tt_table_print(&table);
}
