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
	bool verbose;
	bool abridged;
};

struct tally {
	uint64_t functions, sites, exits, cheap;
};

static void tally_function(struct tally *tally, const struct tt_plan *plan,
			   const struct tt_plan_function *function)
{
	tally->functions++;
	tally->sites += function->point_count;
	for (uint32_t index = 0; index < function->point_count; index++) {
		const struct tt_plan_point *point =
			&plan->points.items[function->first_point + index];

		tally->exits += !!(point->flags & TT_HOOK_EXIT);
		tally->cheap += point->emulated;
	}
}

static void tally_probe(struct tally *tally, const struct tt_plan *plan, uint32_t probe)
{
	tt_vector_each(function, &plan->functions)
		if (probe == EVERY_PROBE || function->probe == probe)
			tally_function(tally, plan, function);
}

static void add_event(struct tt_table *table, const struct tt_probe_spec *spec)
{
	if (spec->event == TT_EVENT_ALLOC || spec->event == TT_EVENT_FREE)
		tt_table_cell(table, "%s %s", tt_tier_name(spec->tier), tt_event_name(spec->event));
	else
		tt_table_text(table, tt_event_name(spec->event));
}

static void add_tally(struct tt_table *table, const struct tally *tally)
{
	tt_table_text(table, tt_format_count(tally->exits).text);
	tt_table_text(table, tt_format_share(tally->cheap, tally->sites).text);
}

static void add_group(struct tt_table *table, const struct tt_probe *probe,
		      const struct tally *tally)
{
	tt_autofree char *patterns = NULL;

	tt_vector_each(pattern, &probe->symbols)
		tt_page_join(table->page, &patterns, *pattern);
	add_event(table, &probe->spec);
	tt_table_text(table, "");
	add_tally(table, tally);
	tt_table_styled(table, TT_STYLE_STRONG, "%s functions: %s",
			tt_format_count(tally->functions).text, patterns ?: "");
}

static void add_function(struct tt_table *table, const struct tt_probe *probe,
			 const struct tt_plan *plan, const struct tt_plan_function *function)
{
	const struct tt_plan_point *entry = tt_entry_of(plan, function);
	const char *symbol = tt_names_text(&plan->names, function->symbol);
	const char *name = tt_names_text(&plan->names, function->name);
	struct tally tally = { 0 };

	tally_function(&tally, plan, function);
	add_event(table, &probe->spec);
	if (entry)
		tt_table_cell(table, "0x%" PRIx64, entry->offset);
	else
		tt_table_text(table, "none");
	add_tally(table, &tally);
	if (*name && strcmp(name, symbol))
		tt_table_cell(table, "%s (%s)", name, symbol);
	else
		tt_table_text(table, symbol);
}

static void add_probe(struct view *view, struct tt_table *table, const struct tt_plan *plan,
		      uint32_t index)
{
	const struct tt_probe *probe = &view->catalog->probes.items[index];
	struct tally tally = { 0 };

	tally_probe(&tally, plan, index);
	if (tally.functions > SMALL_GROUP) {
		add_group(table, probe, &tally);
		if (!view->verbose) {
			view->abridged = true;
			return;
		}
	}
	tt_vector_each(function, &plan->functions)
		if (function->probe == index)
			add_function(table, probe, plan, function);
}

static void print_functions(struct view *view, const struct tt_plan *plan)
{
	struct tt_table table = {
		.page = view->page,
		.columns = {
			{ "event", TT_COLUMN_WORD },
			{ "entry", TT_COLUMN_NUMBER },
			{ "exits", TT_COLUMN_NUMBER },
			{ "cheap", TT_COLUMN_NUMBER },
			/* The full listing is for grep, so nothing in it is cut. */
			{ "function", view->verbose ? TT_COLUMN_WORD : TT_COLUMN_NAME },
		},
	};

	for (uint32_t probe = 0; probe < view->catalog->probes.count; probe++)
		add_probe(view, &table, plan, probe);
	tt_table_print(&table);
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
	struct tt_table table = {
		.page = view->page,
		.columns = { { NULL, view->verbose ? TT_COLUMN_WORD : TT_COLUMN_NAME } },
	};
	size_t count = 0, shown;

	tt_vector_each(gap, &plan->gaps)
		count += gap->reason == first->reason;
	shown = view->verbose || count <= SMALL_GROUP ? count : EXAMPLES;
	tt_page_item(view->page, first->kind >= TT_GAP_UNTIMED ? TT_STYLE_CAUTION : TT_STYLE_PLAIN,
		     is_probed_anyway(plan, first) ? "  in part:  " : "  left out: ", "%s",
		     tt_names_text(&plan->names, first->reason));
	tt_vector_each(gap, &plan->gaps)
		if (gap->reason == first->reason && table.cells.count < shown)
			tt_table_cell(&table, "  %s", tt_names_text(&plan->names, gap->symbol));
	if (shown < count) {
		tt_table_styled(&table, TT_STYLE_FAINT, "  and %s more",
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
	struct tally tally = { 0 };

	tally_probe(&tally, plan, EVERY_PROBE);
	if (tally.functions)
		tt_page_item(view->page, TT_STYLE_PLAIN, "  ",
			     "pack %s: %s function%s at %s site%s, %s of them cheap", pack,
			     tt_format_count(tally.functions).text, tt_plural(tally.functions),
			     tt_format_count(tally.sites).text, tt_plural(tally.sites),
			     tt_format_share(tally.cheap, tally.sites).text);
	else
		tt_page_item(view->page, TT_STYLE_PLAIN, "  ", "pack %s: nothing to probe", pack);
	print_functions(view, plan);
	print_gaps(view, plan);
}

static void print_module(struct view *view, const struct tt_listed_file *module)
{
	size_t printed = 0;

	tt_page_heading(view->page, "%s", module->path);
	tt_vector_each(plan, &module->plans) {
		if (!plan->functions.count && !plan->gaps.count)
			continue;
		if (printed++)
			tt_page_blank(view->page);
		print_plan(view, plan);
	}
	if (!printed)
		tt_page_item(view->page, TT_STYLE_PLAIN, "  ", "%s",
			     module->plans.count ? "nothing to probe"
						 : "no pack names this file; add one with --pack");
}

void tt_plan_listing_write_text(struct tt_page *page, const struct tt_plan_listing *listing,
				const struct tt_catalog *catalog, bool verbose)
{
	struct view view = { .page = page, .catalog = catalog, .verbose = verbose };

	if (!listing->modules.count) {
		tt_page_item(page, TT_STYLE_PLAIN, "",
			     "no pack names a file of this process; add one with --pack");
		return;
	}
	tt_vector_each(module, &listing->modules)
		print_module(&view, module);
	tt_page_blank(page);
	tt_page_item(page, TT_STYLE_FAINT, "",
		     "A site is cheap if the kernel emulates its instruction.%s",
		     view.abridged ? " -v lists every function." : "");
}
