/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The memory ledger, as text. */
#include "base/clock.h"
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 8
#define SHOWN_PLAIN_ROWS 2 /* where not all fit */
#define NOTABLE_RISE (1 << 20)

typedef TT_VECTOR(const struct tt_ledger_row *) ledger_rows;

/* A line that is indented is part of the one above it. */
static const struct {
	enum tt_line line;
	const char *title;
} titles[TT_LINE_COUNT] = {
	{ TT_LINE_TENSORS, "held by tensors" },
	{ TT_LINE_POOL, "reserved by the pool" },
	{ TT_LINE_HEAP, "live on the heap" },
	{ TT_LINE_MALLOC, "in use from malloc" },
	{ TT_LINE_RSS, "RSS" },
	{ TT_LINE_SHARED, "  shared" },
	{ TT_LINE_ANONYMOUS, "  anonymous" },
	{ TT_LINE_OUTSIDE, "    outside the runtime" },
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
	for (size_t place = 0; place < TT_LINE_COUNT; place++) {
		enum tt_line index = titles[place].line;
		const struct tt_ledger_line *line = &row->lines[index];
		bool relative = line->basis == TT_LEDGER_RELATIVE;

		if (!tt_ledger_knows(row, line) || (index == TT_LINE_SHARED && !line->peak))
			continue;
		tt_table_begin_row(table);
		tt_table_word(table, "memory", tt_format_place(report, row->place).text);
		tt_table_word(table, NULL, titles[place].title);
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

static int64_t rise_of(const struct tt_ledger_row *row)
{
	int64_t rise = 0;

	for (enum tt_line line = 0; line < TT_LINE_COUNT; line++)
		rise = TT_MAX(rise, row->lines[line].rise);
	return rise >= NOTABLE_RISE ? rise : 0;
}

static int64_t size_of(const struct tt_ledger_row *row)
{
	return TT_MAX(row->lines[TT_LINE_RSS].end, row->lines[TT_LINE_POOL].end);
}

/* The tables of resident memory have most of what such a row says. */
static bool is_plain(const struct tt_ledger_row *row)
{
	return row->place.memory == TT_MEMORY_HOST && !rise_of(row);
}

/* Workers are much alike, and launchers and shells are small. What grows matters most. */
static int worst_first(const void *left, const void *right)
{
	const struct tt_ledger_row *a = *(const struct tt_ledger_row *const *)left;
	const struct tt_ledger_row *b = *(const struct tt_ledger_row *const *)right;
	int order = TT_COMPARE(rise_of(b), rise_of(a));

	order = order ?: TT_COMPARE(is_plain(a), is_plain(b));
	order = order ?: TT_COMPARE(b->has_runtime, a->has_runtime);
	return order ?: TT_COMPARE(size_of(b), size_of(a)) ?: TT_COMPARE(a, b);
}

static int in_report_order(const void *left, const void *right)
{
	return TT_COMPARE(*(const char *const *)left, *(const char *const *)right);
}

static void explain(struct tt_page *page, const ledger_rows *rows)
{
	bool lacks_pool = false, read_once = false, paused = false, relative = false;
	bool has_heap = false;
	uint64_t frees = 0;

	tt_vector_each(shown, rows) {
		const struct tt_ledger_row *row = *shown;

		frees += unsubtracted_frees(row, TT_LINE_TENSORS) +
			 unsubtracted_frees(row, TT_LINE_POOL);
		for (enum tt_line line = 0; line < TT_LINE_COUNT; line++)
			relative |= !row->paused && row->lines[line].basis == TT_LEDGER_RELATIVE;
		paused |= row->paused;
		lacks_pool |= row->has_runtime && !row->lines[TT_LINE_POOL].basis;
		read_once |= row->start_ns == row->end_ns;
		has_heap |= tt_ledger_knows(row, &row->lines[TT_LINE_MALLOC]);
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
	if (has_heap)
		tt_page_item(
			page, TT_STYLE_FAINT, "  ",
			"'Live on the heap' is new blocks other than tensors. 'In use from "
			"malloc' adds tensors and headers, and takes off the older blocks that "
			"were freed, if their size is known.");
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
	size_t wanted = SHOWN_PLAIN_ROWS;
	ledger_rows rows = { 0 };

	tt_vector_each(row, &report->ledger)
		page->out_of_memory |= tt_vector_push(&rows, row) != 0;
	tt_vector_sort(&rows, worst_first);
	tt_vector_each(row, &rows)
		wanted += !is_plain(*row);
	if (rows.count > SHOWN_ROWS)
		rows.count = TT_MIN(wanted, SHOWN_ROWS);
	tt_vector_sort(&rows, in_report_order);
	tt_vector_each(row, &rows)
		add_lines(&table, report, *row);
	tt_table_print(&table);
	tt_page_more(page, rows.count, report->ledger.count);
	explain(page, &rows);
	tt_vector_clear(&rows);
}
