/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a process did last before its signal or its trigger, as text. */
#include <inttypes.h>

#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_PROCESSES 3

static struct tt_figure format_id(const struct tt_event_row *event)
{
	struct tt_figure figure = { "" };

	if (event->has_id)
		snprintf(figure.text, sizeof(figure.text), "0x%" PRIx64, event->id);
	return figure;
}

static void print_last_events(struct tt_page *page, const struct tt_report *report,
			      const struct tt_process_row *process)
{
	struct tt_table table = {
		.page = page,
		.columns = {
			{ "at", TT_COLUMN_NUMBER },
			{ "thread", TT_COLUMN_NUMBER },
			{ "event", TT_COLUMN_WORD },
			{ "identity", TT_COLUMN_WORD },
			{ "size", TT_COLUMN_NUMBER },
			{ "op", TT_COLUMN_NAME },
			{ "site", TT_COLUMN_NAME },
		},
	};

	tt_page_heading(page, "Last events of pid %u", process->pid);
	tt_vector_each(event, &process->last_events) {
		tt_table_text(&table, tt_format_moment(report, event->call.time_ns).text);
		tt_table_cell(&table, "%u", event->call.tid);
		tt_table_text(&table, event->event);
		tt_table_text(&table, format_id(event).text);
		tt_table_text(&table, event->has_bytes ? tt_format_bytes(event->bytes).text : "");
		tt_table_text(&table, event->call.op);
		tt_table_text(&table, tt_stack_text(event->call.stack).text);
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
