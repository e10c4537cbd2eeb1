/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <inttypes.h>

#include "output/text/memory.h"
#include "output/text/report_text.h"

#define SHOWN_OPS 12
#define SHOWN_ROWS 8
#define SHOWN_FRAMES 3
#define SHOWN_DOUBLE_FREES 3

/* With one process the column stays empty, and is left out. */
void tt_table_pid(struct tt_table *table, const struct tt_report *report, uint32_t pid)
{
	if (report->processes.count > 1)
		tt_table_cell(table, "%u", pid);
	else
		tt_table_text(table, "");
}

const char *tt_op_label(const char *op)
{
	return *op ? op : "(outside any op)";
}

void tt_section_ops(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->ops.count, SHOWN_OPS);
	struct tt_table table = {
		.page = page,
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

	if (!shown)
		return;
	tt_page_heading(page, "Top ops, by self time");
	for (size_t index = 0; index < shown; index++) {
		const struct tt_op_row *op = &report->ops.items[index];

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
	tt_page_more(page, shown, report->ops.count);
	if (flagged)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "mostly: over half of the op's self time is the cost of its probes");
}

void tt_section_live(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->live.count, SHOWN_ROWS);
	struct tt_table table = {
		.page = page,
		.columns = {
			{ "site", TT_COLUMN_NAME },
			{ "allocated in", TT_COLUMN_NAME },
			{ "tier", TT_COLUMN_WORD },
			{ "memory", TT_COLUMN_WORD },
			{ "blocks", TT_COLUMN_NUMBER },
			{ "size", TT_COLUMN_NUMBER },
			{ "each", TT_COLUMN_NUMBER },
			{ "oldest", TT_COLUMN_NUMBER },
			{ "pid", TT_COLUMN_NUMBER },
		},
	};

	if (!shown)
		return;
	tt_page_heading(page, "Live at the end");
	for (size_t index = 0; index < shown; index++) {
		const struct tt_live_row *live = &report->live.items[index];

		tt_table_text(&table, tt_stack_text(live->stack).text);
		tt_table_text(&table, *live->op || !live->stack.count ? tt_op_label(live->op) : "");
		tt_table_text(&table, tt_tier_name(live->tier));
		tt_table_text(&table, tt_format_place(report, live->place).text);
		tt_table_text(&table, tt_format_count(live->allocs).text);
		tt_table_text(&table, tt_format_bytes(live->bytes).text);
		tt_table_cell(&table, "%s%s", live->least_bytes < live->most_bytes ? "<= " : "",
			      tt_format_bytes(live->most_bytes).text);
		tt_table_text(&table, tt_format_duration(live->oldest_age_ns).text);
		tt_table_pid(&table, report, live->pid);
	}
	tt_table_print(&table);
	tt_page_more(page, shown, report->live.count);
}

static bool is_of_a_kind(const struct tt_frame *frame, const struct tt_frame *site)
{
	return (frame->own || (!site->own && frame->package >= site->package)) &&
	       frame->python == site->python && (frame->line || !site->line);
}

void tt_print_stack(struct tt_page *page, const char *margin, struct tt_stack stack)
{
	const struct tt_frame *site = tt_stack_site(stack);
	size_t shown = 0;

	if (!site)
		return;
	for (const struct tt_frame *frame = site; frame < stack.frames + stack.count; frame++)
		if (frame->launcher || (shown < SHOWN_FRAMES && is_of_a_kind(frame, site)))
			tt_page_item(page, TT_STYLE_PLAIN, margin, "%s %s", shown++ ? "from" : "at",
				     tt_frame_text(frame).text);
}

static void print_act(struct tt_page *page, const struct tt_report *report, const char *label,
		      const struct tt_act_row *act)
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
	size_t shown = TT_MIN(report->failed_allocations.count, SHOWN_ROWS);
	struct tt_table table = {
		.page = page,
		.columns = {
			{ "tier", TT_COLUMN_WORD },
			{ "memory", TT_COLUMN_WORD },
			{ "count", TT_COLUMN_NUMBER },
			{ "largest", TT_COLUMN_NUMBER },
			{ "site", TT_COLUMN_NAME },
			{ "pid", TT_COLUMN_NUMBER },
		},
	};

	if (!shown)
		return;
	tt_page_heading(page, "Failed allocations");
	for (size_t index = 0; index < shown; index++) {
		const struct tt_failed_row *row = &report->failed_allocations.items[index];

		tt_table_text(&table, tt_tier_name(row->tier));
		tt_table_text(&table, tt_format_place(report, row->place).text);
		tt_table_text(&table, tt_format_count(row->count).text);
		tt_table_text(&table, row->largest_bytes ? tt_format_bytes(row->largest_bytes).text
							 : "n/a");
		tt_table_text(&table, tt_stack_text(row->stack).text);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
	tt_page_more(page, shown, report->failed_allocations.count);
}
