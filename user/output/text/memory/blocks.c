/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The blocks that are live, were freed twice or could not be had, as text. */
#include <inttypes.h>

#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 8
#define SHOWN_DOUBLE_FREES 3

void tt_section_live(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Live at the end", SHOWN_ROWS);

	tt_table_each(&table, live, &report->live) {
		tt_table_name(&table, "site", tt_stack_text(live->stack).text);
		tt_table_name(&table, "allocated in",
			      *live->op || !live->stack.count ? tt_caption_op(live->op) : "");
		tt_table_word(&table, "tier", tt_tier_name(live->tier));
		tt_table_word(&table, "memory", tt_format_place(report, live->place).text);
		tt_table_count(&table, "blocks", live->allocs);
		tt_table_bytes(&table, "size", live->bytes);
		tt_table_cell(&table, TT_COLUMN_NUMBER, "each", "%s%s",
			      live->least_bytes < live->most_bytes ? "<= " : "",
			      tt_format_bytes(live->most_bytes).text);
		tt_table_time(&table, "oldest", live->oldest_age_ns);
		tt_table_pid(&table, report, live->pid);
	}
	tt_table_print(&table);
}

static void print_act(struct tt_page *page, const struct tt_report *report, const char *label,
		      const struct tt_call_row *act)
{
	uint64_t start = report->captures.count ? report->captures.items[0].start_ns : 0;
	const char *within = *act->op ? "in " : "outside any op";

	if (!act->time_ns)
		tt_page_item(page, TT_STYLE_PLAIN, label, "unseen");
	else if (act->time_ns < start)
		tt_page_item(page, TT_STYLE_PLAIN, label, "%s before the window by thread %u, %s%s",
			     tt_format_duration(start - act->time_ns).text, act->tid, within,
			     act->op);
	else
		tt_page_item(page, TT_STYLE_PLAIN, label, "at %s by thread %u, %s%s",
			     tt_format_moment(report, act->time_ns).text, act->tid, within,
			     act->op);
	tt_print_stack(page, "                  ", act->stack);
}

void tt_section_double_frees(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->double_frees.count, SHOWN_DOUBLE_FREES);

	if (!shown)
		return;
	tt_page_heading(page, "Double frees");
	for (size_t index = 0; index < shown; index++) {
		const struct tt_double_free_row *row = &report->double_frees.items[index];
		struct tt_figure place = tt_format_place(report, row->place);

		tt_page_item(page, TT_STYLE_ALARM, "  ", "0x%" PRIx64 " (%s tier, %s%spid %u)",
			     row->id, tt_tier_name(row->tier), place.text, *place.text ? ", " : "",
			     row->pid);
		print_act(page, report, "    allocated     ", &row->allocated);
		print_act(page, report, "    freed         ", &row->freed);
		print_act(page, report, "    freed again   ", &row->freed_again);
	}
	tt_page_more(page, shown,
		     report->summary.request_pairing.double_frees +
			     report->summary.segment_pairing.double_frees);
}

void tt_section_failures(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Failed allocations", SHOWN_ROWS);

	tt_table_each(&table, row, &report->failed_allocations) {
		tt_table_word(&table, "tier", tt_tier_name(row->tier));
		tt_table_word(&table, "memory", tt_format_place(report, row->place).text);
		tt_table_count(&table, "count", row->count);
		tt_table_number(&table, "largest",
				row->largest_bytes ? tt_format_bytes(row->largest_bytes).text
						   : "n/a");
		tt_table_name(&table, "site", tt_stack_text(row->stack).text);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}
