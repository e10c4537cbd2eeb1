/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/stalls.h"

#include "output/text/report_text.h"

#define SHOWN_ROWS 8
#define SHOWN_UNKNOWN 2 /* at least, since the longest of all may be among them */

static const char *const kinds[] = { "gap", "step", "pause" };
static const char *const causes[] = { "unknown", "pause", "throttling", "sync" };
static const struct {
	const char *key, *words;
} edges[] = {
	[TT_EDGE_NONE] = { "", "" },
	[TT_EDGE_START] = { "start", " from the start" },
	[TT_EDGE_END] = { "end", " to the end" },
	[TT_EDGE_BOTH] = { "both", " throughout" },
	[TT_EDGE_EXIT] = { "exit", " until exit" },
};

void tt_write_stalls(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(stall, &report->stalls) {
		tt_json_row(json, NULL);
		tt_json_number(json, "pid", stall->pid);
		tt_json_number(json, "tid", stall->tid);
		tt_json_string(json, "kind", kinds[stall->kind]);
		tt_json_string(json, "edge", edges[stall->edge].key);
		tt_json_number(json, "start_ns", stall->start_ns);
		tt_json_number(json, "end_ns", stall->end_ns);
		tt_json_string(json, "cause", causes[stall->cause]);
		tt_json_string(json, "name", stall->name);
		tt_json_number(json, "cause_ns", stall->cause_ns);
		tt_write_stack(json, stall->stack);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

void tt_write_unlisted_stalls(struct tt_json *json, const char *key, const struct tt_report *report)
{
	if (!report->unlisted_stalls.count)
		return;
	tt_json_row(json, key);
	tt_json_number(json, "count", report->unlisted_stalls.count);
	tt_json_number(json, "cause_ns", report->unlisted_stalls.cause_ns);
	tt_json_end_object(json);
}

static void add_stall(struct tt_table *table, const struct tt_report *report,
		      const struct tt_stall_row *stall)
{
	tt_table_text(table, *stall->name ? stall->name : causes[stall->cause]);
	tt_table_cell(table, "%s%s", kinds[stall->kind], edges[stall->edge].words);
	tt_table_text(table, tt_format_moment(report, stall->start_ns).text);
	tt_table_text(table, tt_format_duration(stall->end_ns - stall->start_ns).text);
	tt_table_cell(table, "%s%s", stall->cause == TT_CAUSE_THROTTLING ? "<= " : "",
		      stall->cause ? tt_format_duration(stall->cause_ns).text : "");
	tt_table_cell(table, "%u", stall->tid);
	tt_table_text(table, tt_stack_text(stall->stack).text);
	tt_table_pid(table, report, stall->pid);
}

/* Those with a cause come first, since the others may be idle time. */
void tt_section_stalls(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = 0, unknown = 0;
	struct tt_table table = {
		.page = page,
		.columns = {
			{ "cause", TT_COLUMN_NAME },
			{ "kind", TT_COLUMN_WORD },
			{ "at", TT_COLUMN_NUMBER },
			{ "length", TT_COLUMN_NUMBER },
			{ "explained", TT_COLUMN_NUMBER },
			{ "thread", TT_COLUMN_NUMBER },
			{ "site", TT_COLUMN_NAME },
			{ "pid", TT_COLUMN_NUMBER },
		},
	};

	if (!report->stalls.count)
		return;
	tt_page_heading(page, "Longest gaps and slowest steps");
	tt_vector_each(stall, &report->stalls)
		unknown += !stall->cause;
	tt_vector_each(stall, &report->stalls) {
		if (stall->cause && shown < SHOWN_ROWS - TT_MIN(unknown, SHOWN_UNKNOWN)) {
			add_stall(&table, report, stall);
			shown++;
		}
	}
	tt_vector_each(stall, &report->stalls)
		if (!stall->cause && shown++ < SHOWN_ROWS)
			add_stall(&table, report, stall);
	tt_table_print(&table);
	tt_page_more(page, SHOWN_ROWS, report->stalls.count + report->unlisted_stalls.count);
}
