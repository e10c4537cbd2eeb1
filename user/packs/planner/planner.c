/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/planner.h"

#include <stdio.h>

#include "base/map.h"
#include "binary/data/strings.h"
#include "binary/flow/sites.h"
#include "binary/flow/system_calls.h"
#include "packs/planner/builder.h"
#include "packs/planner/dictionary.h"
#include "packs/planner/locator.h"
#include "packs/planner/name_table.h"
#include "packs/tensors/layout.h"
#include "packs/tensors/signature.h"
#include "packs/tensors/site_script.h"

struct planner {
	struct tt_plan_builder builder;
	struct tt_map claims; /* by address, event and tier: which function stands there */
	bool has_layout;

	/* The search under way. */
	struct tt_function_search search;
	struct tt_dictionary dictionary;
	const struct tt_spelling *spelling; /* that it was made by; NULL for none */
	struct tt_results results;	    /* read when first needed */
};

struct claim {
	const struct tt_probe *probe;
	uint32_t symbol;
};

static uint64_t claim_key(uint64_t address, enum tt_event event, enum tt_tier tier)
{
	return (address * TT_EVENT_COUNT + event) * TT_TIER_COUNT + tier;
}

/* Returns the symbol under which this function is planned already, 0 if none, or -ENOMEM. */
static int claim(struct planner *planner, const struct tt_symbol *symbol)
{
	const struct tt_probe_spec *spec = &planner->builder.probe->spec;
	uint64_t key = claim_key(symbol->address, spec->event, spec->tier);
	struct claim *holder = tt_map_obtain(&planner->claims, key, sizeof(*holder));
	int number = tt_builder_intern(&planner->builder, symbol->name);

	if (!holder || number < 0)
		return -ENOMEM;
	/* Several probes of one symbol are no aliases if their conditions tell them apart. */
	if (holder->probe &&
	    (holder->probe == planner->builder.probe || holder->symbol != (uint32_t)number ||
	     (spec->event == TT_EVENT_OP &&
	      !tt_probe_spec_has(&holder->probe->spec, TT_OPERAND_WHEN))))
		return (int)holder->symbol;
	*holder = (struct claim){ planner->builder.probe, number };
	return 0;
}

static void name_function(const struct planner *planner, const char *symbol, char *name,
			  size_t size)
{
	const struct tt_probe *probe = planner->builder.probe;
	struct tt_match match = { 0 };

	if (probe->name) {
		tt_pattern_match(planner->search.pattern, symbol, &match);
		if (probe->spelling.strings)
			tt_dictionary_apply(&planner->dictionary, &match);
		match.file = planner->builder.request->module.file;
		tt_pattern_expand(probe->name, &match, name, size);
	} else {
		snprintf(name, size, "%s", probe->spec.flags & TT_PROBE_NAMED ? "" : symbol);
	}
}

static int add_other_heap(struct planner *planner, const char *what)
{
	bool first = !planner->search.found;

	planner->search.found = true;
	return first ? tt_builder_add_gap(&planner->builder, TT_GAP_FLAW, what, "%s",
					  planner->builder.probe->name)
		     : 0;
}

static int add_function(struct planner *planner, const struct tt_symbol *symbol, const char *name)
{
	struct tt_plan_builder *builder = &planner->builder;
	const struct tt_signature *signature = &builder->probe->tensors.signature;
	char function[256], places[TT_PLACES_ROOM];
	struct tt_match match = { 0 };
	int result;

	if (!signature->rules.count ||
	    !tt_probe_reads_inputs(builder->request->catalog, builder->probe, name))
		return tt_builder_add_function(builder, symbol, name);
	if (tt_results_read(&planner->results, builder->binary, signature))
		return -ENOMEM;
	tt_pattern_match(planner->search.pattern, symbol->name, &match);
	tt_pattern_expand("$1", &match, function, sizeof(function));
	tt_signature_place(signature, &planner->results, symbol->linked, function, places);
	builder->places = places;
	result = tt_builder_add_function(builder, symbol, name);
	builder->places = NULL;
	return result;
}

static int plan_function(struct planner *planner, const struct tt_symbol *symbol)
{
	const struct tt_pack *pack = planner->builder.request->pack;
	char name[256];
	int alias;

	planner->search.found = true;
	name_function(planner, symbol->name, name, sizeof(name));
	if (planner->builder.request->for_frames)
		return tt_builder_add_start(&planner->builder, symbol, name);
	alias = claim(planner, symbol);
	if (alias < 0)
		return alias;
	/* An earlier probe has named this very function, so nothing is left out. */
	if (alias && planner->builder.probe->spec.event == TT_EVENT_OP &&
	    !strcmp(tt_names_text(&planner->builder.plan->names, alias), symbol->name))
		return 0;
	if (alias)
		return tt_builder_add_gap(&planner->builder, TT_GAP_CHOSEN, symbol->name,
					  "the same function as %s",
					  tt_names_text(&planner->builder.plan->names, alias));
	if (planner->builder.probe->spec.event == TT_EVENT_OP) {
		if (tt_strings_match(&pack->ignored_ops, name))
			return tt_builder_add_gap(&planner->builder, TT_GAP_CHOSEN, symbol->name,
						  "the pack does not count it as an op");
		if (planner->builder.request->ops != TT_OPS_ALL &&
		    tt_strings_match(&pack->metadata_ops, name))
			return tt_builder_add_gap(&planner->builder, TT_GAP_CHOSEN, symbol->name,
						  "it touches only metadata; --ops all has it");
	}
	return add_function(planner, symbol, name);
}

static int visit_function(void *context, const struct tt_symbol *symbol)
{
	struct planner *planner = context;
	char name[256];
	struct tt_symbol callee = { .name = name };
	enum tt_event event = planner->builder.probe->spec.event;
	int result;

	if (event == TT_EVENT_OTHER_HEAP)
		return add_other_heap(planner, planner->builder.probe->symbols.items[0]);
	/* Many names of a heap only jump to another, and a probe on each would cost two hits. */
	if (!planner->builder.probe->tail_callee &&
	    (event == TT_EVENT_HEAP_ALLOC || event == TT_EVENT_HEAP_FREE)) {
		callee = *symbol;
		return tt_skip_forwarders(planner->builder.binary, &callee.address)
			       ?: plan_function(planner, &callee);
	}
	if (!planner->builder.probe->tail_callee)
		return plan_function(planner, symbol);
	result = tt_find_tail_callee(planner->builder.binary, symbol->address, &callee.address);
	if (result)
		return result == -ENOENT ? 0 : result;
	snprintf(name, sizeof(name), "the tail callee of %s", symbol->name);
	return plan_function(planner, &callee);
}

static int visit_usdt(void *context, const struct tt_usdt *usdt)
{
	struct planner *planner = context;
	char name[256];

	planner->search.found = true;
	name_function(planner, usdt->name, name, sizeof(name));
	return tt_builder_add_usdt(&planner->builder, usdt,
				   planner->builder.probe->name ? name : "");
}

static int visit_system_call(void *context, const struct tt_system_call_site *call)
{
	struct planner *planner = context;

	planner->search.found = true;
	return tt_builder_add_system_call(&planner->builder, call);
}

/* A library as large as PyTorch's would take seconds to read, and calls the C library anyway. */
static int find_system_calls(struct planner *planner)
{
	struct tt_system_call_search search = {
		.most_bytes = planner->builder.request->module.executable ? 256 << 20 : 16 << 20,
		.wanted = tt_system_call_maps,
		.visit = visit_system_call,
		.context = planner,
	};

	return tt_binary_find_system_calls(planner->builder.binary, &search);
}

static int visit_text(void *context, const char *string)
{
	(void)string;
	return add_other_heap(context, "an allocator") ?: -EEXIST;
}

static int find_text(struct planner *planner)
{
	char pattern[256];
	int result;

	snprintf(pattern, sizeof(pattern), "*%s*", planner->search.pattern);
	result = tt_binary_find_strings(planner->builder.binary, pattern, visit_text, planner);
	return result == -EEXIST ? 0 : result;
}

static int locate(struct planner *planner)
{
	const struct tt_probe *probe = planner->builder.probe;
	struct tt_binary *binary = planner->builder.binary;

	tt_error_set(&planner->search.missing, "no such %s in this file",
		     probe->usdt ? "static probe" : "function");
	if (tt_event_is_of_mapping(probe->spec.event))
		return find_system_calls(planner);
	if (probe->usdt)
		return tt_binary_find_usdts(binary, planner->search.pattern, visit_usdt, planner);
	if (probe->locator.kind == TT_LOCATOR_TEXT)
		return find_text(planner);
	return tt_locate_functions(&planner->search);
}

static const char *why_not_needed(const struct tt_probe *probe)
{
	if (probe->group)
		return " (it is one of several alternatives)";
	return probe->optional ? " (it is optional)" : "";
}

/* It places no probe. The session takes the first that is chosen for the process's layout. */
static int plan_layout(struct planner *planner)
{
	struct tt_plan_builder *builder = &planner->builder;
	const char *what = builder->probe->symbols.items[0];
	int result;

	if (planner->has_layout || builder->request->for_frames)
		return 0;
	result = tt_layout_confirm(builder->binary, builder->probe, &planner->search.missing);
	if (result == -ENOENT)
		return tt_builder_add_gap(builder, TT_GAP_MISSING, what, "%s",
					  planner->search.missing.message);
	planner->has_layout = true;
	/* A plan with entries cannot be preattached, so the session gives a pack's own. */
	if (!result && builder->probe->table.function)
		result = tt_plan_name_table(builder);
	return result
		       ?: tt_builder_add_gap(builder, TT_GAP_CHOSEN, what,
					     "it holds, and needs no probe");
}

/* It takes a pass over the file's strings, so neighbours with one spelling share it. */
static int make_dictionary(struct planner *planner, const struct tt_spelling *spelling)
{
	const struct tt_spelling *last = planner->spelling;

	if (!spelling->strings ||
	    (last && !strcmp(last->strings, spelling->strings) &&
	     !strcmp(last->from, spelling->from) && !strcmp(last->to, spelling->to)))
		return 0;
	planner->spelling = spelling;
	tt_dictionary_clear(&planner->dictionary);
	return tt_dictionary_build(&planner->dictionary, planner->builder.binary, spelling);
}

static int plan_probe(struct planner *planner)
{
	const struct tt_probe *probe = planner->builder.probe;
	int result;

	if (probe->spec.event == TT_EVENT_OP && planner->builder.request->ops == TT_OPS_NONE)
		return tt_builder_add_gap(&planner->builder, TT_GAP_CHOSEN, probe->symbols.items[0],
					  "left out by --ops none");
	if (probe->spec.event == TT_EVENT_TENSOR)
		return plan_layout(planner);
	if (probe->unprobed_file)
		return tt_builder_add_gap(&planner->builder, TT_GAP_FLAW, probe->symbols.items[0],
					  "%s", probe->unprobed_file);
	planner->search.found = false;
	result = planner->builder.request->for_frames ? 0 : tt_plan_name_table(&planner->builder);
	result = result ?: make_dictionary(planner, &probe->spelling);
	for (size_t i = 0; !result && i < probe->symbols.count; i++) {
		planner->search.pattern = probe->symbols.items[i];
		result = locate(planner);
	}
	tt_results_clear(&planner->results);
	/* No build of an allocator has all of the names, so a list would only be noise. */
	if (result || planner->search.found || probe->spec.event == TT_EVENT_OTHER_HEAP ||
	    (probe->optional &&
	     (tt_events[probe->spec.event].heap || planner->builder.request->pack->labels_only)))
		return result;
	return tt_builder_add_gap(&planner->builder, TT_GAP_MISSING, probe->symbols.items[0],
				  "%s%s", planner->search.missing.message, why_not_needed(probe));
}

/* Searching a large file's symbols would take more memory than all the rest of sampling. */
static int plan_for_frames(struct planner *planner)
{
	struct tt_plan_builder *builder = &planner->builder;
	struct tt_dictionary words = { 0 }, *dictionary = &words;
	int result;

	if (!tt_probe_is_found_by_name(builder->probe))
		return plan_probe(planner);
	result = tt_dictionary_build(dictionary, builder->binary, &builder->probe->spelling);
	for (size_t i = 0; !result && i < dictionary->translations.count; i++) {
		int word = tt_builder_intern(builder, tt_names_text(&dictionary->from, i + 1));
		const char *to = tt_names_text(&dictionary->to, dictionary->translations.items[i]);

		result = word < 0 ? word : tt_builder_add_entry(builder, word, to);
	}
	tt_dictionary_clear(dictionary);
	return result ?: tt_builder_add_gap(builder, TT_GAP_CHOSEN, "", "found by its name");
}

/* A function that an earlier pack of this search probes is that pack's. */
static int stop_at_unclaimed(void *context, const struct tt_symbol *symbol)
{
	struct planner *planner = context;
	uint64_t address = symbol->address;

	if (tt_skip_forwarders(planner->builder.binary, &address))
		return -EEXIST;
	return tt_map_find(&planner->claims, claim_key(address, TT_EVENT_HEAP_ALLOC, 0)) ? 0
											 : -EEXIST;
}

static bool is_detected(struct planner *planner)
{
	const struct tt_plan_request *request = planner->builder.request;
	struct tt_module_name library = { .file = request->module.file };

	if (request->module.searched ? tt_pack_wants(request->catalog, request->pack, &library)
				     : !request->module.executable)
		return true;
	tt_vector_each(pattern, &request->pack->detect)
		if (tt_binary_find_functions(planner->builder.binary, *pattern, stop_at_unclaimed,
					     planner) == -EEXIST)
			return true;
	return !request->pack->detect.count;
}

static int plan_pack(struct planner *planner)
{
	const struct tt_plan_request *request = planner->builder.request;
	int result = 0;

	if (!is_detected(planner))
		return 0;
	for (size_t i = 0; !result && i < request->pack->probe_count; i++) {
		planner->builder.probe =
			&request->catalog->probes.items[request->pack->first_probe + i];
		if (tt_probe_suits_file(&planner->builder))
			result = request->for_frames ? plan_for_frames(planner)
						     : plan_probe(planner);
	}
	return result;
}

/* The packs share one look at the file's symbols, which is most of the work. */
static int find_heap_packs(struct planner *planner)
{
	struct tt_plan_builder *builder = &planner->builder;
	const struct tt_plan_request *whole = builder->request;
	struct tt_plan_request request = *whole;
	struct tt_plan *plan = builder->plan;
	size_t entries;
	int result = 0;

	builder->request = &request;
	tt_vector_each(pack, &whole->catalog->packs) {
		request.pack = pack;
		if (result || !pack->has_heap ||
		    !tt_pack_wants(whole->catalog, pack, &whole->module))
			continue;
		entries = plan->entries.count;
		result = plan_pack(planner);
		plan->entries.count = entries;
		if (!result && pack->heap_only && !tt_plan_is_empty(plan))
			result = tt_builder_add_entry(builder, pack - whole->catalog->packs.items,
						      pack->name);
		plan->functions.count = plan->points.count = plan->gaps.count = 0;
	}
	builder->request = whole;
	return result;
}

static int plan_import(struct tt_plan_builder *builder)
{
	struct tt_symbol symbol = { .name = builder->request->import };

	builder->probe = &builder->request->catalog->probes.items[builder->request->probe];
	if (tt_binary_find_export(builder->binary, symbol.name, &symbol.address))
		return 0;
	return tt_builder_add_function(builder, &symbol, "");
}

static int plan_destination(struct tt_plan_builder *builder,
			    const struct tt_plan_destination *destination)
{
	struct tt_plan *plan = builder->plan;
	size_t functions = plan->functions.count, gaps = plan->gaps.count;
	struct tt_symbol symbol = { .name = "a function that is jumped to" };
	int result;

	builder->probe = &builder->request->catalog->probes.items[destination->probe];
	if (tt_binary_find_address(builder->binary, destination->offset, PF_X, &symbol.address))
		return 0;
	result = tt_builder_add_function(builder, &symbol, "");
	if (!result && plan->functions.count > functions && plan->gaps.count == gaps)
		tt_vector_last(&plan->functions)->destination = destination->offset;
	return result;
}

int tt_plan_make(int fd, const struct tt_plan_request *request, struct tt_plan *plan,
		 struct tt_error *error)
{
	struct planner planner = { .builder = { .request = request, .plan = plan },
				   .search = { &planner.builder, visit_function, &planner } };
	int result = tt_binary_open(fd, &planner.builder.binary, error);

	/* Generated code may be mapped from a file too. */
	if (result)
		return result == -ENOEXEC && request->finds_packs ? 0 : result;
	if (request->finds_packs)
		result = find_heap_packs(&planner);
	tt_vector_each(destination, &request->destinations)
		result = result ?: plan_destination(&planner.builder, destination);
	if (request->pack)
		result = request->import ? plan_import(&planner.builder) : plan_pack(&planner);
	tt_dictionary_clear(&planner.dictionary);
	tt_map_clear(&planner.claims);
	tt_classes_free(&planner.search.classes);
	tt_binary_close(&planner.builder.binary);
	return result ? tt_fail(error, result, "%s", strerror(-result)) : 0;
}
