/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The memory ledger, as text. */
#include "base/clock.h"
#include "base/text.h"
#include "output/text/cells.h"
#include "output/text/first_screen.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 8

static const char *const titles[TT_LINE_COUNT] = {
	[TT_LINE_TENSORS] = "held by tensors",
	[TT_LINE_POOL] = "reserved by the pool",
	[TT_LINE_RSS] = "RSS",
	[TT_LINE_ANONYMOUS] = "  anonymous",
	[TT_LINE_OUTSIDE] = "  unexplained",
	[TT_LINE_HEAP] = "live on the heap",
	[TT_LINE_MALLOC] = "in use from malloc",
};

static uint64_t unsubtracted_frees(const struct tt_ledger_row *row, enum tt_line line)
{
	return row->lines[line].basis == TT_LEDGER_RELATIVE && !row->paused
		       ? row->lines[line].unsized_frees
		       : 0;
}

static void add_bytes(struct tt_table *table, const char *title, int64_t bytes, bool change,
		      const char *unit)
{
	const char *plus = change ? "+" : "";

	tt_table_cell(table, TT_COLUMN_NUMBER, title, "%s%s%s", bytes < 0 ? "-" : plus,
		      tt_format_bytes(llabs(bytes)).text, unit);
}

static void add_lines(struct tt_table *table, const struct tt_report *report,
		      const struct tt_ledger_row *row)
{
	for (enum tt_line index = 0; index < TT_LINE_COUNT; index++) {
		const struct tt_ledger_line *line = &row->lines[index];
		bool relative = line->basis == TT_LEDGER_RELATIVE;

		if (!tt_ledger_knows(row, line))
			continue;
		tt_table_begin_row(table);
		tt_table_word(table, "memory", tt_format_place(report, row->place).text);
		tt_table_word(table, NULL, titles[index]);
		tt_table_number(table, "start",
				relative ? "unknown" : tt_format_bytes(line->start).text);
		add_bytes(table, "peak", line->peak, relative, "");
		add_bytes(table, "end", line->end, relative, "");
		if (row->end_ns - row->start_ns < TT_SECOND)
			tt_table_skip(table, 1);
		else
			add_bytes(table, "slope", line->slope, true, "/s");
		tt_table_number(table, "cgroup limit",
				index == TT_LINE_RSS && row->limit_bytes
					? tt_format_bytes(row->limit_bytes).text
					: "");
		tt_table_pid(table, report, row->pid);
	}
}

/* A launcher or a shell has nothing to set against its RSS. */
static bool is_shown(const struct tt_ledger_row *row)
{
	return row->lines[TT_LINE_TENSORS].basis || row->lines[TT_LINE_POOL].basis ||
	       row->lines[TT_LINE_OUTSIDE].basis || row->has_runtime;
}

static void explain(struct tt_page *page, const struct tt_report *report)
{
	bool lacks_pool = false, read_once = false, paused = false, relative = false;
	uint64_t frees = 0;

	tt_vector_each(row, &report->ledger) {
		frees += unsubtracted_frees(row, TT_LINE_TENSORS) +
			 unsubtracted_frees(row, TT_LINE_POOL);
		paused |= is_shown(row) && row->paused;
		relative |= is_shown(row) && !row->paused && !report->sampling.only;
		lacks_pool |= is_shown(row) && !row->lines[TT_LINE_POOL].basis;
		read_once |= is_shown(row) && row->start_ns == row->end_ns;
	}
	if (paused)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "RSS was read through the budget's pauses. Blocks cannot be followed "
			     "through them.");
	if (relative)
		tt_page_item(
			page, TT_STYLE_FAINT, "  ",
			"A figure with a sign is relative to the attach.%s",
			lacks_pool
				? " Where no pool is listed, there is none or its size is unknown."
				: "");
	if (read_once)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "RSS was read only once of a process that was seen so briefly.");
	if (frees)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "Not subtracted: %s free%s of older blocks, whose sizes are unknown.",
			     tt_format_count(frees).text, tt_plural(frees));
}

void tt_section_ledger(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Memory ledger", 0);
	size_t count = 0;

	tt_vector_each(row, &report->ledger)
		if (is_shown(row) && count++ < SHOWN_ROWS)
			add_lines(&table, report, row);
	tt_table_print(&table);
	tt_page_more(page, SHOWN_ROWS, count);
	if (count)
		explain(page, report);
}

struct sum {
	size_t rows;
	int64_t end, change;
	bool too_high; /* it lacks frees */
};

static struct sum sum_lines(const struct tt_report *report, enum tt_line index, bool host)
{
	struct sum sum = { 0 };
	bool any_shown = false;

	tt_vector_each(row, &report->ledger)
		any_shown |= is_shown(row);
	tt_vector_each(row, &report->ledger) {
		const struct tt_ledger_line *line = &row->lines[index];

		if (is_shown(row) != any_shown || !tt_ledger_knows(row, line) ||
		    (row->place.memory == TT_MEMORY_HOST) != host)
			continue;
		sum.rows++;
		sum.end += line->end;
		sum.change += line->end - line->start;
		sum.too_high |= unsubtracted_frees(row, index) > 0;
	}
	return sum;
}

static struct tt_figure format_change(struct sum sum)
{
	return tt_format_real("%c%s%s", sum.change < 0 ? '-' : '+',
			      tt_format_bytes(llabs(sum.change)).text,
			      sum.too_high ? " or less" : "");
}

void tt_write_memory_line(struct tt_page *page, const struct tt_report *report)
{
	struct sum rss = sum_lines(report, TT_LINE_RSS, true);
	char text[256] = "";

	if (rss.rows)
		tt_text_append(text, ", RSS %s (%s)", tt_format_bytes(rss.end).text,
			       format_change(rss).text);
	if (rss.rows > 1)
		tt_text_append(text, " in all");
	for (int host = 1; host >= 0; host--) {
		struct sum tensors = sum_lines(report, TT_LINE_TENSORS, host);
		struct sum sum = tensors.rows ? tensors : sum_lines(report, TT_LINE_POOL, host);

		if (sum.rows)
			tt_text_append(text, ", %s%s changed by %s", host ? "" : "device ",
				       tensors.rows ? "tensors" : "pool", format_change(sum).text);
	}
	if (!*text)
		return;
	tt_page_blank(page);
	tt_page_item(page, TT_STYLE_PLAIN, "Memory    ", "at the end: %s", text + strlen(", "));
}
