/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <inttypes.h>

#include "base/units.h"
#include "output/plan.h"
#include "output/text/plan_listing.h"
#include "output/writer/table.h"

/* The most functions of one probe, or left out for one reason, that are listed unasked. */
#define SMALL_GROUP 8
#define EXAMPLES 3

#define EVERY_PROBE UINT32_MAX

struct view {
	struct tt_page *page;
	const struct tt_catalog *catalog;
	enum tt_column_kind symbols;
	bool verbose;
	bool abridged;
};

struct counts {
	uint64_t functions, sites, exits, cheap;
};

static void count_function(struct counts *counts, const struct tt_plan *plan,
			   const struct tt_plan_function *function)
{
	counts->functions++;
	counts->sites += function->point_count;
	for (uint32_t index = 0; index < function->point_count; index++) {
		const struct tt_plan_point *point =
			&plan->points.items[function->first_point + index];

		counts->exits += !!(point->flags & TT_HOOK_EXIT);
		counts->cheap += point->emulated;
	}
}

static void count_probe(struct counts *counts, const struct tt_plan *plan, uint32_t probe)
{
	tt_vector_each(function, &plan->functions)
		if (probe == EVERY_PROBE || function->probe == probe)
			count_function(counts, plan, function);
}

static void add_event(struct tt_table *table, const struct tt_probe_spec *spec)
{
	if (spec->event == TT_EVENT_ALLOC || spec->event == TT_EVENT_FREE)
		tt_table_cell(table, TT_COLUMN_WORD, "event", "%s %s", tt_tier_name(spec->tier),
			      tt_event_name(spec->event));
	else
		tt_table_word(table, "event", tt_event_name(spec->event));
}

static void add_counts(struct tt_table *table, const struct counts *counts)
{
	tt_table_count(table, "exits", counts->exits);
	tt_table_number(table, "cheap", tt_format_share(counts->cheap, counts->sites).text);
}

static void add_group(const struct view *view, struct tt_table *table, const struct tt_probe *probe,
		      const struct counts *counts)
{
	tt_autofree char *patterns = NULL;

	tt_vector_each(pattern, &probe->symbols)
		tt_page_join(table->page, &patterns, *pattern);
	tt_table_begin_row(table);
	add_event(table, &probe->spec);
	tt_table_skip(table, 1);
	add_counts(table, counts);
	tt_table_styled(table, view->symbols, "function", TT_STYLE_STRONG, "%s functions: %s",
			tt_format_count(counts->functions).text, patterns ?: "");
}

static void add_function(const struct view *view, struct tt_table *table,
			 const struct tt_probe *probe, const struct tt_plan *plan,
			 const struct tt_plan_function *function)
{
	const struct tt_plan_point *entry = tt_entry_of(plan, function);
	const char *symbol = tt_names_text(&plan->names, function->symbol);
	const char *name = tt_names_text(&plan->names, function->name);
	struct counts counts = { 0 };

	count_function(&counts, plan, function);
	tt_table_begin_row(table);
	add_event(table, &probe->spec);
	if (entry)
		tt_table_cell(table, TT_COLUMN_NUMBER, "entry", "0x%" PRIx64, entry->offset);
	else
		tt_table_number(table, "entry", "none");
	add_counts(table, &counts);
	if (*name && strcmp(name, symbol))
		tt_table_cell(table, view->symbols, "function", "%s (%s)", name, symbol);
	else
		tt_table_cell(table, view->symbols, "function", "%s", symbol);
}

static void add_probe(struct view *view, struct tt_table *table, const struct tt_plan *plan,
		      uint32_t index)
{
	const struct tt_probe *probe = &view->catalog->probes.items[index];
	struct counts counts = { 0 };

	count_probe(&counts, plan, index);
	if (counts.functions > SMALL_GROUP) {
		add_group(view, table, probe, &counts);
		if (!view->verbose) {
			view->abridged = true;
			return;
		}
	}
	tt_vector_each(function, &plan->functions)
		if (function->probe == index)
			add_function(view, table, probe, plan, function);
}

static bool is_probed_anyway(const struct tt_plan *plan, const struct tt_plan_gap *gap)
{
	tt_vector_each(function, &plan->functions)
		if (function->probe == gap->probe && function->symbol == gap->symbol)
			return gap->kind >= TT_GAP_UNTIMED;
	return false;
}

static void print_reason(struct view *view, const struct tt_plan *plan,
			 const struct tt_plan_gap *first)
{
	struct tt_table table = { .page = view->page };
	size_t count = 0, shown;

	tt_vector_each(gap, &plan->gaps)
		count += gap->reason == first->reason;
	shown = view->verbose || count <= SMALL_GROUP ? count : EXAMPLES;
	tt_page_item(view->page, first->kind >= TT_GAP_UNTIMED ? TT_STYLE_CAUTION : TT_STYLE_PLAIN,
		     is_probed_anyway(plan, first) ? "  in part:  " : "  left out: ", "%s",
		     tt_names_text(&plan->names, first->reason));
	tt_vector_each(gap, &plan->gaps)
		if (gap->reason == first->reason && table.row_count < shown &&
		    tt_table_begin_row(&table))
			tt_table_cell(&table, view->symbols, NULL, "  %s",
				      tt_names_text(&plan->names, gap->symbol));
	if (shown < count) {
		tt_table_begin_row(&table);
		tt_table_styled(&table, view->symbols, NULL, TT_STYLE_FAINT, "  and %s more",
				tt_format_count(count - shown).text);
		view->abridged = true;
	}
	tt_table_print(&table);
}

static void print_gaps(struct view *view, const struct tt_plan *plan)
{
	tt_vector_each(gap, &plan->gaps) {
		const struct tt_plan_gap *first = plan->gaps.items;

		while (first->reason != gap->reason)
			first++;
		if (first == gap)
			print_reason(view, plan, first);
	}
}

static void print_plan(struct view *view, const struct tt_plan *plan)
{
	uint32_t probe =
		plan->functions.count ? plan->functions.items[0].probe : plan->gaps.items[0].probe;
	const char *pack = tt_pack_name_of(view->catalog, probe);
	struct tt_table table = { .page = view->page };
	struct counts counts = { 0 };

	count_probe(&counts, plan, EVERY_PROBE);
	if (counts.functions)
		tt_page_item(view->page, TT_STYLE_PLAIN, "  ",
			     "pack %s: %s function%s at %s site%s, %s of them cheap", pack,
			     tt_format_count(counts.functions).text, tt_plural(counts.functions),
			     tt_format_count(counts.sites).text, tt_plural(counts.sites),
			     tt_format_share(counts.cheap, counts.sites).text);
	else
		tt_page_item(view->page, TT_STYLE_PLAIN, "  ", "pack %s: nothing to probe", pack);
	for (uint32_t index = 0; index < view->catalog->probes.count; index++)
		add_probe(view, &table, plan, index);
	tt_table_print(&table);
	print_gaps(view, plan);
}

static void print_file(struct view *view, const struct tt_listed_file *file)
{
	size_t printed = 0;

	tt_page_heading(view->page, "%s", file->path);
	tt_vector_each(plan, &file->plans) {
		if (!plan->functions.count && !plan->gaps.count)
			continue;
		if (printed++)
			tt_page_blank(view->page);
		print_plan(view, plan);
	}
	if (!printed)
		tt_page_item(view->page, TT_STYLE_PLAIN, "  ", "%s",
			     file->plans.count ? "nothing to probe"
					       : "no pack names this file; add one with --pack");
}

void tt_plan_listing_write_text(struct tt_page *page, const struct tt_plan_listing *listing,
				const struct tt_catalog *catalog, bool verbose)
{
	struct view view = { .page = page, .catalog = catalog, .verbose = verbose };

	/* The full listing is for grep, so nothing in it is cut. */
	view.symbols = verbose ? TT_COLUMN_WORD : TT_COLUMN_NAME;
	if (!listing->modules.count) {
		tt_page_item(page, TT_STYLE_PLAIN, "",
			     "no pack names a file of this process; add one with --pack");
		return;
	}
	tt_vector_each(file, &listing->modules)
		print_file(&view, file);
	tt_page_blank(page);
	tt_page_item(page, TT_STYLE_FAINT, "",
		     "A site is cheap if the kernel emulates its instruction.%s",
		     view.abridged ? " -v lists every function." : "");
}
