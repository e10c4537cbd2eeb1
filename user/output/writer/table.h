/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tables of text that keep to the page, and lose no part of a cell that a line could hold. */
#pragma once

#include "base/units.h"
#include "base/vector.h"
#include "output/writer/page.h"

#define TT_MAX_COLUMNS 12

enum tt_column_kind {
	TT_COLUMN_NUMBER = 1, /* flush right */
	TT_COLUMN_WORD,	      /* flush left */
	TT_COLUMN_NAME,	      /* flush left; what gives way if the page is too narrow */
	TT_COLUMN_MARK,	      /* touches the column before it */
};

struct tt_table_row {
	struct tt_cell {
		char *text; /* NULL if it was skipped */
		enum tt_style style;
	} cells[TT_MAX_COLUMNS];
};

/*
 * Begin a row, add its cells from the left, and print after the last row. Each cell brings the
 * kind and the title of its column, so that a figure and its title are written in one place.
 */
struct tt_table {
	struct tt_page *page;
	const char *heading; /* may be NULL; a table with no rows has none */
	size_t most_rows;    /* 0 for no limit */
	size_t row_count;    /* with those past the limit */
	bool excerpt;	     /* of a table further down, so it need not say what it lacks */
	size_t next_column;
	struct tt_column {
		const char *title; /* may be NULL */
		enum tt_column_kind kind;
	} columns[TT_MAX_COLUMNS];
	TT_VECTOR(struct tt_table_row) rows;
};

static inline struct tt_table tt_table_on(struct tt_page *page, const char *heading,
					  size_t most_rows)
{
	return (struct tt_table){ .page = page, .heading = heading, .most_rows = most_rows };
}

/* Past the limit it only counts the row, and returns false. The table tells how many it lacks. */
bool tt_table_begin_row(struct tt_table *table);

#define tt_table_each(table, row, vector) \
	tt_vector_each(row, vector)       \
		if (tt_table_begin_row(table))

void tt_table_styled(struct tt_table *table, enum tt_column_kind kind, const char *title,
		     enum tt_style style, const char *format, ...) TT_PRINTF(5, 6);

#define tt_table_cell(table, kind, title, ...) \
	tt_table_styled(table, kind, title, TT_STYLE_PLAIN, __VA_ARGS__)
#define tt_table_name(table, title, text) tt_table_cell(table, TT_COLUMN_NAME, title, "%s", text)
#define tt_table_word(table, title, text) tt_table_cell(table, TT_COLUMN_WORD, title, "%s", text)
#define tt_table_number(table, title, text) \
	tt_table_cell(table, TT_COLUMN_NUMBER, title, "%s", text)
#define tt_table_count(table, title, n) tt_table_number(table, title, tt_format_count(n).text)
#define tt_table_bytes(table, title, n) tt_table_number(table, title, tt_format_bytes(n).text)
#define tt_table_time(table, title, ns) tt_table_number(table, title, tt_format_duration(ns).text)

/* Leaves cells empty. Those at the end of a row need no skipping. */
static inline void tt_table_skip(struct tt_table *table, size_t count)
{
	table->next_column += count;
}

/* Leaves out the columns that are empty all the way down, and frees the rows. */
void tt_table_print(struct tt_table *table);
