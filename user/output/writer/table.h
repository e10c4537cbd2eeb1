/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tables of text that keep to the page, and lose no part of a cell that a line could hold. */
#pragma once

#include "base/vector.h"
#include "output/writer/page.h"

#define TT_MAX_COLUMNS 10

enum tt_column_kind {
	TT_COLUMN_NUMBER = 1, /* flush right */
	TT_COLUMN_WORD,	      /* flush left */
	TT_COLUMN_NAME,	      /* flush left; what gives way if the page is too narrow */
	TT_COLUMN_MARK,	      /* touches the column before it */
};

struct tt_cell {
	char *text;
	enum tt_style style;
};

/* Set the page and the columns, add the cells row by row, and print. */
struct tt_table {
	struct tt_page *page;
	const char *heading; /* may be NULL; a table with no cells has none */
	size_t most_rows;    /* for tt_table_add_row() */
	struct tt_column {
		const char *title; /* may be NULL */
		enum tt_column_kind kind;
	} columns[TT_MAX_COLUMNS];
	TT_VECTOR(struct tt_cell) cells;
	size_t rows;
};

/* Counts a row, and says whether its cells are wanted. The table tells how many it left out. */
static inline bool tt_table_add_row(struct tt_table *table)
{
	return table->rows++ < table->most_rows;
}

#define tt_table_each(table, row, vector) \
	tt_vector_each(row, vector)       \
		if (tt_table_add_row(table))

void tt_table_styled(struct tt_table *table, enum tt_style style, const char *format, ...)
	TT_PRINTF(3, 4);

#define tt_table_cell(table, ...) tt_table_styled(table, TT_STYLE_PLAIN, __VA_ARGS__)
#define tt_table_text(table, text) tt_table_cell(table, "%s", text)

void tt_table_blanks(struct tt_table *table, size_t count);

/* Leaves out the columns that are empty all the way down, and frees the cells. */
void tt_table_print(struct tt_table *table);
