/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The summary's 17 fields, as text. */
#include "model/report_schema.h"
#include "output/text/cells.h"
#include "output/text/sections.h"

/* The totals stand in two halves: time and memory, then the work of streams. */
#define RIGHT_HALF TT_FIELD_ENQUEUE_BEGINS
#define TOTALS_END TT_FIELD_REQUEST_PAIRING

_Static_assert(TOTALS_END - RIGHT_HALF <= RIGHT_HALF, "the left half is the longer");

/* Fills two cells: the value, and its mark. */
static void add_value(struct tt_table *table, const char *title, enum tt_status status,
		      const char *value, bool alarm)
{
	enum tt_style style = alarm ? TT_STYLE_ALARM : tt_status_style(status);

	tt_table_styled(table, TT_COLUMN_NUMBER, title, style, "%s",
			status == TT_UNAVAILABLE ? "n/a" : value);
	tt_table_styled(table, TT_COLUMN_MARK, NULL, style, "%s", tt_status_mark(status));
}

static void add_total(struct tt_table *table, const struct tt_report *report, enum tt_field field)
{
	enum tt_status status = report->coverage[field].status;
	uint64_t total = tt_summary_value(&report->summary, field);
	struct tt_figure figure = tt_fields[field].kind == TT_KIND_DURATION
					  ? tt_format_duration(total)
					  : tt_format_count(total);

	tt_table_styled(table, TT_COLUMN_WORD, NULL,
			status == TT_UNAVAILABLE ? TT_STYLE_FAINT : TT_STYLE_PLAIN, "%s",
			tt_fields[field].name);
	add_value(table, NULL, status, figure.text, false);
}

static const char *legend(const struct tt_report *report)
{
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		if (*tt_status_mark(report->coverage[field].status))
			return " (~ inferred, * partial)";
	return "";
}

void tt_section_totals(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = { .page = page };

	tt_page_heading(page, "Summary%s", legend(report));
	for (enum tt_field field = 0; field < RIGHT_HALF; field++) {
		tt_table_begin_row(&table);
		add_total(&table, report, field);
		if (RIGHT_HALF + field < TOTALS_END)
			add_total(&table, report, RIGHT_HALF + field);
	}
	tt_table_print(&table);
}

static uint64_t pairing_value(const struct tt_report *report, enum tt_field field,
			      const struct tt_schema_field *member)
{
	struct tt_value value;

	tt_schema_read(member, report, (const char *)&report->summary + tt_fields[field].offset,
		       &value);
	return value.number;
}

static void add_pairing_row(struct tt_table *table, const struct tt_report *report,
			    const struct tt_schema_field *member)
{
	bool defect = member->at.offset == offsetof(struct tt_allocation_pairing, double_frees);

	tt_table_begin_row(table);
	tt_table_word(table, NULL, member->name);
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		enum tt_field field = tt_tier_fields[tier].pairing;
		uint64_t value = pairing_value(report, field, member);
		struct tt_figure figure = member->unit == TT_UNIT_BYTES ? tt_format_bytes(value)
									: tt_format_count(value);

		add_value(table, tt_fields[field].name, report->coverage[field].status, figure.text,
			  defect && value);
	}
}

static void add_verdict_row(struct tt_table *table, const struct tt_report *report,
			    enum tt_tier tier)
{
	enum tt_field field = tt_tier_fields[tier].verdict;
	bool balanced = tt_summary_value(&report->summary, field);

	tt_table_begin_row(table);
	tt_table_word(table, NULL, tt_fields[field].name);
	tt_table_skip(table, 2 * tier);
	add_value(table, tt_fields[tt_tier_fields[tier].pairing].name,
		  report->coverage[field].status, balanced ? "true" : "false", !balanced);
}

void tt_section_pairings(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Pairing (only a double free is a defect)", 0);

	tt_schema_each(member, tt_pairing_fields)
		add_pairing_row(&table, report, member);
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		add_verdict_row(&table, report, tier);
	tt_table_print(&table);
}

/* Two tables of n/a would tell a reader nothing. */
void tt_section_summary(struct tt_page *page, const struct tt_report *report)
{
	if (tt_has_summary(report)) {
		tt_section_totals(page, report);
		tt_section_pairings(page, report);
	} else {
		tt_page_heading(page, "Summary");
		tt_print_reasons(page, report, TT_ALL_FIELDS);
	}
}
