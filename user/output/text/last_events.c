/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a process did last before its signal or its trigger, as text. */
#include <inttypes.h>

#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_PROCESSES 3

static void print_last_events(struct tt_page *page, const struct tt_report *report,
			      const struct tt_process_row *process)
{
	struct tt_table table = { .page = page };

	tt_page_heading(page, "Last events of pid %u", process->pid);
	tt_table_each(&table, event, &process->last_events) {
		tt_table_number(&table, "at", tt_format_moment(report, event->call.time_ns).text);
		tt_table_cell(&table, TT_COLUMN_NUMBER, "thread", "%u", event->call.tid);
		tt_table_word(&table, "event", event->event);
		if (event->has_id)
			tt_table_cell(&table, TT_COLUMN_WORD, "identity", "0x%" PRIx64, event->id);
		else
			tt_table_skip(&table, 1);
		tt_table_number(&table, "size",
				event->has_bytes ? tt_format_bytes(event->bytes).text : "");
		tt_table_name(&table, "op", event->call.op);
		tt_table_name(&table, "site", tt_stack_text(event->call.stack).text);
	}
	tt_table_print(&table);
}

void tt_section_last_events(struct tt_page *page, const struct tt_report *report)
{
	size_t count = 0;

	tt_vector_each(process, &report->processes)
		if (process->last_events.count &&
		    (count++ < SHOWN_PROCESSES || process->pid == report->recorder.pid))
			print_last_events(page, report, process);
}
