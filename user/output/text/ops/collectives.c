/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Collectives, and the ranks that the others wait for, as text. */
#include "model/ops/collectives.h"

#include <inttypes.h>

#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_COLLECTIVES 16
#define SHOWN_RANKS 16

static void add_rank(struct tt_table *table, struct tt_group_place place)
{
	if (place.size)
		tt_table_cell(table, TT_COLUMN_NUMBER, "rank", "%" PRIu32 " of %" PRIu32,
			      place.rank, place.size);
	else
		tt_table_number(table, "rank", "");
}

static void add_collective(struct tt_table *table, const struct tt_report *report,
			   const struct tt_collective_row *row)
{
	tt_table_name(table, "collective", row->name);
	add_rank(table, row->place);
	tt_table_count(table, "count", row->count);
	if (row->unsized && row->unsized == row->count)
		tt_table_number(table, "size", "n/a");
	else
		tt_table_cell(table, TT_COLUMN_NUMBER, "size", "%s%s",
			      row->unsized ? "at least " : "", tt_format_bytes(row->bytes).text);
	tt_table_time(table, "time", row->total_ns);
	tt_table_time(table, "worst", row->worst_ns);
	tt_table_number(table, "failed", tt_format_any_count(row->failed).text);
	tt_table_word(table, NULL,
		      row->timed == row->count ? ""
		      : row->timed	       ? "some only enqueued"
					       : "time to enqueue");
	tt_table_pid(table, report, row->pid);
}

static void print_ranks(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Which rank comes last", SHOWN_RANKS);

	tt_vector_each(row, &report->ranks) {
		if (!row->matched || !tt_table_begin_row(&table))
			continue;
		tt_table_name(&table, "group", row->group);
		add_rank(&table, row->place);
		tt_table_cell(&table, TT_COLUMN_NUMBER, "last", "%s of %s",
			      tt_format_count(row->last).text, tt_format_count(row->matched).text);
		tt_table_time(&table, "awaited", row->awaited_ns);
		tt_table_time(&table, "waited", row->waited_ns);
		tt_table_pid(&table, report, row->pid);
		tt_table_word(&table, NULL,
			      tt_rank_is_straggler(report, row) ? "the others wait for it" : "");
	}
	tt_table_print(&table);
}

static void print_open(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Collectives that had not ended", SHOWN_RANKS);

	tt_vector_each(row, &report->open_collectives) {
		uint64_t age = tt_report_age(report, row->start_ns);

		/* A busy job is always in one. */
		if (age < TT_HUNG_NS || !tt_table_begin_row(&table))
			continue;
		tt_table_name(&table, "collective", row->name);
		tt_table_name(&table, "group", row->group);
		add_rank(&table, row->place);
		tt_table_time(&table, "open for", age);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}

void tt_section_collectives(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Collectives", SHOWN_COLLECTIVES);

	tt_table_each(&table, row, &report->collectives)
		add_collective(&table, report, row);
	tt_table_print(&table);
	print_ranks(page, report);
	print_open(page, report);
}
