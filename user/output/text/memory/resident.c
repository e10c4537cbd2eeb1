/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the processes hold in memory, by kind and name and by process, as text. */
#include "base/clock.h"
#include "base/text.h"
#include "model/memory/sums.h"
#include "output/captions.h"
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_NAMES 5 /* of each kind */
#define SHOWN_PROCESSES 8
#define NEGLIGIBLE 200 /* a name with less than that part of the total has no row */
#define NOTABLE_CHANGE (1 << 20)
#define STALE TT_SECOND

static bool is_of_several(const struct tt_report *report)
{
	return report->resident_readings.count > 1;
}

static void add_sizes(struct tt_table *table, uint64_t start, uint64_t end)
{
	tt_table_bytes(table, "start", start);
	tt_table_bytes(table, "end", end);
	tt_table_number(table, "change", tt_format_byte_change((int64_t)(end - start)).text);
}

static void add_row(struct tt_table *table, const struct tt_report *report, const char *kind,
		    const char *name, const struct tt_resident_row *row)
{
	tt_table_begin_row(table);
	tt_table_styled(table, TT_COLUMN_WORD, "kind", TT_STYLE_STRONG, "%s", kind);
	tt_table_cell(table, TT_COLUMN_NAME, "name", "%s%s", tt_format_path(name).text,
		      row->deleted ? " (deleted)" : "");
	add_sizes(table, row->start_bytes, row->end_bytes);
	tt_table_number(table, "shared once",
			is_of_several(report) ? tt_format_bytes(row->unique_bytes).text : "");
	tt_table_number(table, "in swap", tt_format_any_bytes(row->swap_bytes).text);
	tt_table_number(table, "hugetlb", tt_format_any_bytes(row->hugetlb_bytes).text);
}

static bool is_notable(const struct tt_report *report, const struct tt_resident_row *row)
{
	return tt_resident_weight(row) > report->resident_total.end_bytes / NEGLIGIBLE ||
	       llabs((int64_t)(row->end_bytes - row->start_bytes)) >= NOTABLE_CHANGE;
}

static void add_kind(struct tt_table *table, const struct tt_report *report,
		     const struct tt_resident_row *kind, const tt_resident_sums *names)
{
	const char *title = tt_resident_kind_names[kind->kind];
	const struct tt_resident_row *shown[SHOWN_NAMES], *last = NULL;
	struct tt_resident_sum rest = { 0 };
	size_t count = 0;

	tt_vector_each(name, names) {
		if (name->row.kind != kind->kind)
			continue;
		if (!count || (count < SHOWN_NAMES && is_notable(report, &name->row))) {
			shown[count++] = &name->row;
		} else {
			tt_resident_sum_add(&rest, &name->row);
			last = &name->row;
		}
	}
	if (count == 1 && !rest.rows) {
		add_row(table, report, title, shown[0]->name, shown[0]);
		return;
	}
	add_row(table, report, title, "", kind);
	if (!count || !is_notable(report, shown[0]))
		return;
	for (size_t index = 0; index < count; index++)
		add_row(table, report, "", shown[index]->name, shown[index]);
	if (rest.rows == 1)
		add_row(table, report, "", last->name, last);
	else if (rest.rows)
		add_row(table, report, "", tt_format_real("(%zu others)", rest.rows).text,
			&rest.row);
}

/* The workers of one server share a limit, so the tightest stands for all. */
static void tell_limit(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_resident_reading_row *tightest = NULL;

	tt_vector_each(row, &report->resident_readings)
		if (row->limit_bytes &&
		    (!tightest ||
		     (int64_t)(row->limit_bytes - row->cgroup_bytes) <
			     (int64_t)(tightest->limit_bytes - tightest->cgroup_bytes)))
			tightest = row;
	if (tightest)
		tt_page_item(page, TT_STYLE_PLAIN, "  ",
			     "The cgroup of pid %u may use %s, and uses %s with its page cache.",
			     tightest->pid, tt_format_bytes(tightest->limit_bytes).text,
			     tt_format_bytes(tightest->cgroup_bytes).text);
}

static void explain(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_resident_total *total = &report->resident_total;
	size_t exited = 0, came = 0;
	uint64_t age = 0;

	tt_vector_each(row, &report->resident_readings) {
		exited += row->exited;
		came += !row->start_ns;
		age = TT_MAX(age, row->age_ns);
	}
	if (is_of_several(report))
		tt_page_item(page, TT_STYLE_PLAIN, "  ",
			     "Start, end and change add up the processes, as their RSS would. With "
			     "shared pages counted once%s, they went from %s to %s (%s).",
			     exited ? ", and without those that had exited" : "",
			     tt_format_bytes(total->start_bytes).text,
			     tt_format_bytes(total->end_bytes).text,
			     tt_format_byte_change((int64_t)(total->end_bytes - total->start_bytes))
				     .text);
	tell_limit(page, report);
	if (came)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "A process that came during the window starts at 0.");
	if (exited || age >= STALE)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "The end is the last reading, %s%s before %s.",
			     is_of_several(report) ? "up to " : "", tt_format_duration(age).text,
			     exited ? "the exit" : "the window closed");
}

void tt_section_resident(struct tt_page *page, const struct tt_report *report)
{
	struct tt_resident_sum kinds[TT_RESIDENT_KIND_COUNT], total = { 0 };
	struct tt_table table = tt_table_on(page, "Resident memory", 0);
	tt_resident_sums names = { 0 };

	if (!report->resident.count)
		return;
	page->out_of_memory |= tt_sum_resident_names(&names, report) != 0;
	tt_sum_resident_kinds(kinds, report, 0);
	for (size_t index = 0; index < TT_RESIDENT_KIND_COUNT; index++) {
		tt_resident_sum_add(&total, &kinds[index].row);
		if (kinds[index].row.end_bytes || tt_resident_weight(&kinds[index].row))
			add_kind(&table, report, &kinds[index].row, &names);
	}
	add_row(&table, report, "total", "", &total.row);
	tt_table_print(&table);
	explain(page, report);
	tt_vector_clear(&names);
}

/* Growth counts double: among workers of one size, the one that grows is the one to see. */
static int64_t weight_of(const struct tt_resident_reading_row *row)
{
	return (int64_t)(2 * row->end_rss_bytes - row->start_rss_bytes);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct tt_resident_reading_row *a = left, *b = right;

	return TT_COMPARE(weight_of(b), weight_of(a)) ?: TT_COMPARE(a->pid, b->pid);
}

static void add_process(struct tt_table *table, const struct tt_report *report,
			const struct tt_resident_reading_row *row)
{
	struct tt_resident_sum kinds[TT_RESIDENT_KIND_COUNT];
	const struct tt_resident_row *changed = &kinds[0].row;
	int64_t most = 0;

	tt_sum_resident_kinds(kinds, report, row->pid);
	for (size_t index = 0; index < TT_RESIDENT_KIND_COUNT; index++) {
		int64_t change =
			(int64_t)(kinds[index].row.end_bytes - kinds[index].row.start_bytes);

		if (llabs(change) > llabs(most)) {
			most = change;
			changed = &kinds[index].row;
		}
	}
	tt_table_cell(table, TT_COLUMN_NAME, "process", "%s%s",
		      tt_caption_process(report, row->pid), row->exited ? " (exited)" : "");
	add_sizes(table, row->start_rss_bytes, row->end_rss_bytes);
	tt_table_word(table, "largest kind", tt_resident_kind_names[kinds[0].row.kind]);
	tt_table_word(table, "changed most",
		      llabs(most) >= NOTABLE_CHANGE ? tt_resident_kind_names[changed->kind] : "");
	tt_table_number(table, "in swap", tt_format_any_bytes(row->swap_bytes).text);
	tt_table_pid(table, report, row->pid);
}

void tt_section_resident_processes(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "RSS, by process", SHOWN_PROCESSES);
	TT_VECTOR(struct tt_resident_reading_row) rows = { 0 };

	if (!is_of_several(report))
		return;
	tt_vector_each(row, &report->resident_readings)
		page->out_of_memory |= tt_vector_push(&rows, *row) != 0;
	tt_vector_sort(&rows, heaviest_first);
	tt_table_each(&table, row, &rows)
		add_process(&table, report, row);
	tt_table_print(&table);
	tt_vector_clear(&rows);
}
