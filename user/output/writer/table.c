/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/writer/table.h"

#include "base/text.h"
#include "output/writer/shorten.h"

#define GAP 3
#define NARROW_GAP 2
#define NARROWEST_NAME 12

struct layout {
	size_t widths[TT_MAX_COLUMNS]; /* 0 for a column that is left out */
	size_t gaps[TT_MAX_COLUMNS];
	size_t least[TT_MAX_COLUMNS]; /* that a name may be narrowed to */
};

bool tt_table_begin_row(struct tt_table *table)
{
	table->next_column = 0;
	if (++table->row_count > table->most_rows && table->most_rows)
		return false;
	if (tt_vector_extend(&table->rows, table->row_count))
		table->page->out_of_memory = true;
	return true;
}

void tt_table_styled(struct tt_table *table, enum tt_column_kind kind, const char *title,
		     enum tt_style style, const char *format, ...)
{
	size_t column = table->next_column++;
	char *text;

	if (table->page->out_of_memory)
		return;
	text = TT_SAFE_ARGUMENTS(format);
	table->page->out_of_memory = !text;
	table->columns[column] = (struct tt_column){ title, kind };
	tt_vector_last(&table->rows)->cells[column] = (struct tt_cell){ text, style };
}

static size_t natural_width(const struct tt_table *table, size_t column)
{
	size_t width = 0;

	tt_vector_each(row, &table->rows)
		width = TT_MAX(width, tt_text_width(row->cells[column].text ?: ""));
	return width ? TT_MAX(width, strlen(table->columns[column].title ?: "")) : 0;
}

/* An excerpt has few lines to spare, so its sites give up their functions to stay in their rows. */
static size_t least_width(const struct tt_table *table, size_t column)
{
	size_t width = NARROWEST_NAME;

	tt_vector_each(row, &table->rows)
		if (table->excerpt)
			width = TT_MAX(width, tt_place_width(row->cells[column].text ?: ""));
	return TT_MIN(width, tt_page_width(table->page) / 2);
}

/* Takes a column from the widest name, if any can spare one. */
static bool narrow(const struct tt_table *table, struct layout *layout)
{
	size_t *widest = NULL;

	for (size_t column = 0; column < TT_MAX_COLUMNS; column++)
		if (table->columns[column].kind == TT_COLUMN_NAME &&
		    layout->widths[column] > TT_MAX(widest ? *widest : 0, layout->least[column]))
			widest = &layout->widths[column];
	if (widest)
		--*widest;
	return widest;
}

static size_t set_gaps(const struct tt_table *table, struct layout *layout, size_t gap)
{
	size_t total = 0;

	for (size_t column = 0; column < TT_MAX_COLUMNS; column++) {
		if (layout->widths[column] && table->columns[column].kind != TT_COLUMN_MARK)
			layout->gaps[column] = total ? gap : TT_INDENT;
		total += layout->gaps[column] + layout->widths[column];
	}
	return total;
}

static struct layout lay_out(const struct tt_table *table)
{
	struct layout layout = { 0 };
	size_t total, room = tt_page_width(table->page);

	for (size_t column = 0; column < TT_MAX_COLUMNS; column++) {
		layout.widths[column] = natural_width(table, column);
		layout.least[column] = least_width(table, column);
	}
	total = set_gaps(table, &layout, GAP);
	if (total > room)
		total = set_gaps(table, &layout, NARROW_GAP);
	while (total > room && narrow(table, &layout))
		total--;
	return layout;
}

/* Goes to the next line if this one, which has reached column *@at, is past @start. */
static void print_at(struct tt_page *page, size_t *at, size_t start, size_t gap,
		     enum tt_style style, const char *text)
{
	if (!*text)
		return;
	if (*at && *at + gap > start) {
		fputc('\n', page->stream);
		*at = 0;
	}
	fprintf(page->stream, "%*s", (int)(start - *at), "");
	tt_page_put(page, style, text, strlen(text));
	*at = start + tt_text_width(text);
}

/*
 * Prints the titles if @cells is NULL. A name too long for its column breaks the row, as in df. In
 * an excerpt only the first column's does, since the whole table has the others in full.
 */
static void print_row(const struct tt_table *table, const struct layout *layout,
		      const struct tt_cell *cells)
{
	size_t at = 0, edge = 0, room = tt_page_width(table->page);

	for (size_t index = 0; index < TT_MAX_COLUMNS; edge += layout->widths[index++]) {
		const struct tt_column *column = &table->columns[index];
		const char *text = (cells ? cells[index].text : column->title) ?: "";
		size_t width = layout->widths[index], start;

		if (!width)
			continue;
		start = edge += layout->gaps[index];
		if (cells && tt_text_width(text) > width) {
			size_t place = table->excerpt ? tt_place_width(text) : 0;

			tt_abbreviate(cells[index].text, width);
			if (place || (table->excerpt && index))
				tt_shorten(cells[index].text, TT_MAX(width, place));
			tt_shorten(cells[index].text, room - TT_INDENT);
			start = TT_MIN(start, room - tt_text_width(text));
		} else if (column->kind == TT_COLUMN_NUMBER) {
			start += width - tt_text_width(text);
		}
		print_at(table->page, &at, start, layout->gaps[index],
			 cells ? cells[index].style : TT_STYLE_FAINT, text);
	}
	fputc('\n', table->page->stream);
}

static bool has_titles(const struct tt_table *table)
{
	for (size_t column = 0; column < TT_MAX_COLUMNS; column++)
		if (table->columns[column].title)
			return true;
	return false;
}

void tt_table_print(struct tt_table *table)
{
	struct layout layout = lay_out(table);

	if (table->heading && table->rows.count)
		tt_page_heading(table->page, "%s", table->heading);
	/* A lost cell would pass for an empty one. */
	if (!table->page->out_of_memory) {
		if (has_titles(table))
			print_row(table, &layout, NULL);
		tt_vector_each(row, &table->rows)
			print_row(table, &layout, row->cells);
	}
	if (!table->excerpt)
		tt_page_more(table->page, table->rows.count, table->row_count);
	tt_vector_each(row, &table->rows)
		for (size_t column = 0; column < TT_MAX_COLUMNS; column++)
			free(row->cells[column].text);
	tt_vector_clear(&table->rows);
}
