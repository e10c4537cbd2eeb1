/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Joins a pack and a file: finds the functions that the pack's probes name here, and hands them to
 * draft.c. Whatever is left out gets a gap with its reason, since coverage is made of those.
 */
#include "packs/plan.h"

#include <stdio.h>

#include "base/map.h"
#include "binary/sites.h"
#include "packs/draft.h"
#include "packs/landmarks.h"
#include "packs/speller.h"
#include "packs/tables.h"

struct planner {
	struct tt_draft draft;
	struct tt_map claims; /* by address, event and tier: which function stands there */

	/* The search under way. */
	const char *pattern;
	struct tt_speller speller;
	struct tt_landmark_search landmarks;
	bool found;
};

struct claim {
	const struct tt_probe *probe;
	uint32_t symbol;
};

/* Returns the symbol under which this function is planned already, 0 if none, or -ENOMEM. */
static int claim(struct planner *planner, const struct tt_symbol *symbol)
{
	const struct tt_probe_spec *spec = &planner->draft.probe->spec;
	uint64_t key =
		(symbol->address * TT_EVENT_COUNT + spec->event) * TT_TIER_COUNT + spec->tier;
	struct claim *holder = tt_map_obtain(&planner->claims, key, sizeof(*holder));
	int number = tt_draft_intern(&planner->draft, symbol->name);

	if (!holder || number < 0)
		return -ENOMEM;
	/* Several probes of one symbol are no aliases: their conditions tell them apart. */
	if (holder->probe &&
	    (holder->probe == planner->draft.probe || holder->symbol != (uint32_t)number))
		return (int)holder->symbol;
	*holder = (struct claim){ planner->draft.probe, number };
	return 0;
}

static void name_function(const struct planner *planner, const char *symbol, char *name,
			  size_t size)
{
	const struct tt_probe *probe = planner->draft.probe;
	struct tt_match match = { 0 };

	if (probe->name) {
		tt_pattern_match(planner->pattern, symbol, &match);
		tt_speller_apply(&planner->speller, &match);
		tt_pattern_expand(probe->name, &match, name, size);
	} else {
		snprintf(name, size, "%s", probe->spec.flags & TT_PROBE_NAMED ? "" : symbol);
	}
}

static int visit_function(void *context, const struct tt_symbol *symbol)
{
	struct planner *planner = context;
	const struct tt_pack *pack = planner->draft.request->pack;
	int alias = claim(planner, symbol);
	char name[256];

	planner->found = true;
	if (alias < 0)
		return alias;
	if (alias)
		return tt_draft_add_gap(&planner->draft, TT_GAP_CHOSEN, symbol->name,
					"the same function as %s",
					tt_names_text(&planner->draft.plan->names, alias));
	name_function(planner, symbol->name, name, sizeof(name));
	if (planner->draft.probe->spec.event == TT_EVENT_OP) {
		if (tt_strings_match(&pack->ignored_ops, name))
			return tt_draft_add_gap(&planner->draft, TT_GAP_CHOSEN, symbol->name,
						"the pack does not count it as an op");
		if (planner->draft.request->ops != TT_OPS_ALL &&
		    tt_strings_match(&pack->metadata_ops, name))
			return tt_draft_add_gap(&planner->draft, TT_GAP_CHOSEN, symbol->name,
						"it touches only metadata; --ops all has it");
	}
	return tt_draft_add_function(&planner->draft, symbol, name);
}

static int visit_tail_callee(void *context, const struct tt_symbol *symbol)
{
	struct planner *planner = context;
	char name[256];
	struct tt_symbol callee = { .name = name };
	int result = tt_find_tail_callee(planner->draft.binary, symbol->address, &callee.address);

	if (result)
		return result == -ENOENT ? 0 : result;
	snprintf(name, sizeof(name), "the tail callee of %s", symbol->name);
	return visit_function(planner, &callee);
}

static int visit_usdt(void *context, const struct tt_usdt *usdt)
{
	struct planner *planner = context;
	char name[256];

	planner->found = true;
	name_function(planner, usdt->name, name, sizeof(name));
	return tt_draft_add_usdt(&planner->draft, usdt, planner->draft.probe->name ? name : NULL);
}

static int refuse_function(void *context, const char *name, const char *reason)
{
	struct planner *planner = context;

	planner->found = true;
	return tt_draft_add_gap(&planner->draft, TT_GAP_FLAW, name, "%s", reason);
}

static int locate(struct planner *planner)
{
	const struct tt_probe *probe = planner->draft.probe;
	struct tt_landmark_search *search = &planner->landmarks;

	search->binary = planner->draft.binary;
	search->visit = probe->tail_callee ? visit_tail_callee : visit_function;
	search->refuse = refuse_function;
	search->context = planner;
	tt_error_set(&search->missing, "no such %s in this file",
		     probe->usdt ? "static probe" : "function");
	if (probe->usdt)
		return tt_binary_find_usdts(planner->draft.binary, planner->pattern, visit_usdt,
					    planner);
	if (probe->landmark.kind)
		return tt_landmark_find(search, &probe->landmark, planner->pattern);
	return tt_binary_find_functions(planner->draft.binary, planner->pattern, search->visit,
					planner);
}

static int plan_table(struct tt_draft *draft)
{
	const struct tt_name_table *table = &draft->probe->table;
	int result = tt_name_table_plan(table, tt_draft_probe(draft), draft->binary, draft->plan);

	if (result != -ENOENT)
		return result;
	return tt_draft_add_gap(draft, TT_GAP_FLAW, table->function,
				"no table of names was found in it");
}

static const char *excuse_for(const struct tt_probe *probe)
{
	if (probe->group)
		return " (it is one of several alternatives)";
	return probe->optional ? " (it is optional)" : "";
}

static int plan_probe(struct planner *planner)
{
	const struct tt_probe *probe = planner->draft.probe;
	int result;

	if (probe->spec.event == TT_EVENT_OP && planner->draft.request->ops == TT_OPS_NONE)
		return tt_draft_add_gap(&planner->draft, TT_GAP_CHOSEN, probe->symbols.items[0],
					"left out by --ops none");
	if (probe->unprobed_file)
		return tt_draft_add_gap(&planner->draft, TT_GAP_FLAW, probe->symbols.items[0], "%s",
					probe->unprobed_file);
	planner->found = false;
	result = plan_table(&planner->draft)
			 ?: tt_speller_learn(&planner->speller, planner->draft.binary,
					     &probe->spelling);
	for (size_t i = 0; !result && i < probe->symbols.count; i++) {
		planner->pattern = probe->symbols.items[i];
		result = locate(planner);
	}
	tt_speller_clear(&planner->speller);
	if (result || planner->found)
		return result;
	return tt_draft_add_gap(&planner->draft, TT_GAP_MISSING, probe->symbols.items[0], "%s%s",
				planner->landmarks.missing.message, excuse_for(probe));
}

static int stop_at_first(void *context, const struct tt_symbol *symbol)
{
	(void)context;
	(void)symbol;
	return -EEXIST;
}

static bool has_function(const struct tt_draft *draft, const tt_strings *patterns)
{
	tt_vector_each(pattern, patterns)
		if (tt_binary_find_functions(draft->binary, *pattern, stop_at_first, NULL) ==
		    -EEXIST)
			return true;
	return false;
}

static bool is_detected(const struct tt_draft *draft)
{
	const struct tt_pack *pack = draft->request->pack;

	return !pack->detect.count || !draft->request->module.executable ||
	       has_function(draft, &pack->detect);
}

static int plan_pack(struct planner *planner)
{
	const struct tt_plan_request *request = planner->draft.request;
	int result = 0;

	if (!is_detected(&planner->draft))
		return 0;
	for (size_t i = 0; !result && i < request->pack->probe_count; i++) {
		planner->draft.probe =
			&request->catalog->probes.items[request->pack->first_probe + i];
		if (tt_probe_wants(request->catalog, planner->draft.probe, &request->module) &&
		    !has_function(&planner->draft, &planner->draft.probe->unless))
			result = plan_probe(planner);
	}
	return result;
}

static int plan_import(struct tt_draft *draft)
{
	struct tt_symbol symbol = { .name = draft->request->import };

	draft->probe = &draft->request->catalog->probes.items[draft->request->probe];
	if (tt_binary_find_export(draft->binary, symbol.name, &symbol.address))
		return 0;
	return tt_draft_add_function(draft, &symbol, "");
}

static int plan_destination(struct tt_draft *draft, const struct tt_plan_destination *destination)
{
	struct tt_plan *plan = draft->plan;
	size_t functions = plan->functions.count, gaps = plan->gaps.count;
	struct tt_symbol symbol = { .name = "a function that is jumped to" };
	int result;

	draft->probe = &draft->request->catalog->probes.items[destination->probe];
	if (tt_binary_find_code(draft->binary, destination->offset, &symbol.address))
		return 0;
	result = tt_draft_add_function(draft, &symbol, "");
	if (!result && plan->functions.count > functions && plan->gaps.count == gaps)
		tt_vector_last(&plan->functions)->destination = destination->offset;
	return result;
}

int tt_plan_make(int fd, const struct tt_plan_request *request, struct tt_plan *plan,
		 struct tt_error *error)
{
	struct planner planner = { .draft = { .request = request, .plan = plan } };
	int result = tt_binary_open(fd, &planner.draft.binary, error);

	if (result)
		return result;
	tt_vector_each(destination, &request->destinations)
		result = result ?: plan_destination(&planner.draft, destination);
	if (request->pack)
		result = request->import ? plan_import(&planner.draft) : plan_pack(&planner);
	tt_map_clear(&planner.claims);
	tt_classes_free(&planner.landmarks.classes);
	tt_binary_close(&planner.draft.binary);
	return result ? tt_fail(error, result, "%s", strerror(-result)) : 0;
}

void tt_plan_clear(struct tt_plan *plan)
{
	tt_names_clear(&plan->names);
	tt_vector_clear(&plan->functions);
	tt_vector_clear(&plan->points);
	tt_vector_clear(&plan->gaps);
	tt_vector_clear(&plan->entries);
}
