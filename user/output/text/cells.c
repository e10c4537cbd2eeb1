/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/cells.h"

#include "output/labels.h"

#define SHOWN_FRAMES 3

const char *tt_status_mark(enum tt_status status)
{
	static const char *const marks[] = { "", "~", "*", "" };

	return marks[status];
}

enum tt_style tt_status_style(enum tt_status status)
{
	static const enum tt_style styles[] = {
		[TT_PARTIAL] = TT_STYLE_CAUTION,
		[TT_UNAVAILABLE] = TT_STYLE_FAINT,
	};

	return styles[status];
}

struct tt_figure tt_format_moment(const struct tt_report *report, uint64_t time_ns)
{
	uint64_t start = report->captures.count ? report->captures.items[0].start_ns : 0;

	return tt_format_duration(time_ns - TT_MIN(start, time_ns));
}

bool tt_has_more_than_host(const struct tt_report *report)
{
	tt_vector_each(row, &report->memory)
		if (row->place.memory != TT_MEMORY_HOST)
			return true;
	tt_vector_each(row, &report->failed_allocations)
		if (row->place.memory != TT_MEMORY_HOST)
			return true;
	return false;
}

struct tt_figure tt_format_place(const struct tt_report *report, struct tt_place place)
{
	return tt_has_more_than_host(report) ? tt_label_place(place) : (struct tt_figure){};
}

void tt_table_pid(struct tt_table *table, const struct tt_report *report, uint32_t pid)
{
	if (report->processes.count > 1)
		tt_table_cell(table, TT_COLUMN_NUMBER, "pid", "%u", pid);
}

const char *tt_op_label(const char *op)
{
	return *op ? op : "(outside any op)";
}

static bool is_of_a_kind(const struct tt_frame *frame, const struct tt_frame *site)
{
	return (frame->own || (!site->own && frame->package >= site->package)) &&
	       frame->python == site->python && (frame->line || !site->line);
}

void tt_print_stack(struct tt_page *page, const char *margin, struct tt_stack stack)
{
	const struct tt_frame *site = tt_stack_call_site(stack);
	size_t shown = 0;

	if (!site)
		return;
	for (const struct tt_frame *frame = site; frame < stack.frames + stack.count; frame++)
		if (frame->launcher || (shown < SHOWN_FRAMES && is_of_a_kind(frame, site)))
			tt_page_item(page, TT_STYLE_PLAIN, margin, "%s %s", shown++ ? "from" : "at",
				     tt_frame_text(frame).text);
}
