/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/builder.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/fields.h"
#include "base/pattern.h"
#include "binary/flow/accessors.h"
#include "binary/flow/sites.h"
#include "packs/tensors/site_script.h"

/* A span that ends in a jump to one of these is as good as over, and they are too hot to probe. */
static const char *const brief_imports[] = {
	"free",
	"_ZdlPv*",
	"_ZdaPv*",
	"memcpy",
	"memmove",
	"memset",
	"pthread_mutex_unlock",
	"pthread_rwlock_unlock",
};

/* In the catalog. */
static uint32_t probe_number(const struct tt_plan_builder *builder)
{
	return builder->probe - builder->request->catalog->probes.items;
}

int tt_builder_add_gap(struct tt_plan_builder *builder, enum tt_gap_kind kind, const char *symbol,
		       const char *format, ...)
{
	int symbol_number = tt_builder_intern(builder, symbol), reason_number;
	struct tt_error reason;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason.message, sizeof(reason.message), format, arguments);
	va_end(arguments);
	reason_number = tt_builder_intern(builder, reason.message);
	if (symbol_number < 0 || reason_number < 0)
		return -ENOMEM;
	return tt_vector_push(
		&builder->plan->gaps,
		(struct tt_plan_gap){ probe_number(builder), symbol_number, reason_number, kind });
}

int tt_builder_add_entry(struct tt_plan_builder *builder, uint64_t key, const char *name)
{
	int number = tt_builder_intern(builder, name);
	struct tt_plan_entry entry = { key, probe_number(builder), number };

	return number < 0 ? number : tt_vector_push(&builder->plan->entries, entry);
}

static int visit_getter(void *context, const struct tt_symbol *symbol)
{
	uint64_t *address = context;

	if (*address)
		return -ENOENT;
	*address = symbol->address;
	return 0;
}

/* A value whose offset is not found is unknown, and the rest of its probe stands. */
static int find_members(struct tt_plan_builder *builder, struct tt_plan_function *function)
{
	const struct tt_getter *getters = builder->probe->getters;

	for (size_t i = 0; i < TT_MAX_GETTERS && getters[i].name; i++) {
		uint64_t address = 0;
		char name[256];
		int result;

		snprintf(name, sizeof(name), "%.*s", getters[i].length, getters[i].name);
		result = tt_binary_find_functions(builder->binary, name, visit_getter, &address);
		if (!result)
			result = address ? tt_accessor_offset(builder->binary, address,
							      &function->members[i])
					 : -ENOENT;
		if (!result)
			function->found_members |= TT_BIT(i);
		else if (result == -ENOMEM ||
			 tt_builder_add_gap(builder, TT_GAP_CHOSEN, name,
					    "its offset_in() was not found, so a value is unknown"))
			return -ENOMEM;
	}
	return 0;
}

/* The points that are added next belong to it. Only a static probe has @arguments. */
static int start_function(struct tt_plan_builder *builder, const char *symbol, const char *name,
			  const char *arguments)
{
	int symbol_number = tt_builder_intern(builder, symbol);
	int name_number = *name ? tt_builder_intern(builder, name) : 0;
	int arguments_number = arguments ? tt_builder_intern(builder, arguments) : 0;
	struct tt_plan_function function = { .probe = probe_number(builder),
					     .symbol = symbol_number,
					     .name = name_number,
					     .first_point = builder->plan->points.count,
					     .arguments = arguments_number };

	if (symbol_number < 0 || name_number < 0 || arguments_number < 0)
		return -ENOMEM;
	return tt_vector_push(&builder->plan->functions, function);
}

/* A destination may be a wrong guess, so its imports must cost no coverage until they are taken. */
static bool goes_by_name(const struct tt_plan_builder *builder, const struct tt_exit *exit)
{
	return exit->import && !builder->request->destinations.count;
}

static int add_point(struct tt_plan_builder *builder, const struct tt_site *site, uint32_t flags,
		     const struct tt_exit *followed)
{
	const char *import = followed && goes_by_name(builder, followed) ? followed->import : NULL;
	struct tt_plan_point point = { .offset = site->offset,
				       .depth = (int32_t)site->depth,
				       .flags = flags,
				       .emulated = site->emulated,
				       .condition = site->condition,
				       .anchor = site->anchor,
				       .narrow = site->narrow,
				       .returns_zero = site->returns_zero,
				       .stored = site->stored,
				       .result = site->result };
	int number = import ? tt_builder_intern(builder, import) : 0;

	if (number < 0)
		return number;
	point.import = number;
	memcpy(point.arguments, site->arguments, sizeof(point.arguments));
	if (followed && !import)
		point.jump = followed->jump;
	tt_vector_last(&builder->plan->functions)->point_count++;
	return tt_vector_push(&builder->plan->points, point);
}

static bool is_brief(const char *import)
{
	for (size_t i = 0; import && i < TT_ARRAY_SIZE(brief_imports); i++)
		if (tt_pattern_match(brief_imports[i], import, NULL))
			return true;
	return false;
}

/* Whether what the call does after this exit is of any interest. */
static bool hides_rest_of_call(const struct tt_probe *probe, const struct tt_exit *exit)
{
	if (!exit->leaves)
		return false;
	return probe->spec.late || (tt_events[probe->spec.event].span && !is_brief(exit->import));
}

static const struct tt_pack *pack_of(const struct tt_plan_builder *builder)
{
	return &builder->request->catalog->packs.items[builder->probe->spec.pack];
}

static bool can_follow(const struct tt_plan_builder *builder, const struct tt_exit *exit)
{
	if (goes_by_name(builder, exit))
		return !builder->request->import;
	return tt_jump_is_readable(&exit->jump) && !pack_of(builder)->ends_at_jumps;
}

static int add_exits(struct tt_plan_builder *builder, const char *symbol,
		     const struct tt_function_sites *sites)
{
	bool flawed = false;

	tt_vector_each(exit, &sites->exits) {
		bool lost = hides_rest_of_call(builder->probe, exit);
		bool follow = lost && can_follow(builder, exit);
		uint32_t flags = TT_HOOK_EXIT | (exit->leaves ? TT_HOOK_LEAVES : 0) |
				 (follow ? TT_HOOK_IMPORT : 0);
		int result = add_point(builder, &exit->site, flags, follow ? exit : NULL);

		if (result)
			return result;
		flawed |= lost && !follow;
	}
	if (!flawed)
		return 0;
	return tt_builder_add_gap(
		builder, builder->probe->spec.late ? TT_GAP_FLAW : TT_GAP_UNTIMED, symbol,
		"it can end in a jump through a pointer, after which its %s unseen",
		builder->probe->spec.late ? "result is" : "time is");
}

static uint32_t entry_flags(const struct tt_plan_builder *builder,
			    const struct tt_function_sites *sites)
{
	if (!builder->probe->needs_exit || *sites->no_exits.message)
		return TT_HOOK_ENTRY | TT_HOOK_EXIT;
	tt_vector_each(exit, &sites->exits)
		if (exit->shared || hides_rest_of_call(builder->probe, exit))
			return TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS;
	return TT_HOOK_ENTRY;
}

/* From 1, if all the memory that an exit of the heap reads is the word that it points to. */
static uint8_t out_argument_of(const struct tt_probe *probe)
{
	uint8_t found = 0;

	for (size_t i = 0; i < probe->fetch_count; i++) {
		const struct tt_fetch *fetch = &probe->fetches[i];

		if (!(probe->spec.late & TT_BIT(i)) || !fetch->loads)
			continue;
		if (found || fetch->base != TT_BASE_KEPT || fetch->loads != 1 ||
		    fetch->offsets[0] || fetch->width != sizeof(uint64_t) ||
		    fetch->argument >= TT_ARGUMENT_REGISTERS)
			return 0;
		found = fetch->argument + 1;
	}
	return probe->spec.event == TT_EVENT_HEAP_ALLOC ? found : 0;
}

static struct tt_site_needs needs_of(const struct tt_probe *probe)
{
	struct tt_site_needs needs = { .exits = probe->needs_exit,
				       .results = probe->spec.late,
				       .out_argument = out_argument_of(probe),
				       .callers = probe->spec.event != TT_EVENT_OP,
				       .result_only = tt_probe_spec_fields(&probe->spec) ==
						      TT_HEAP_FIELD };

	for (size_t i = 0; i < probe->fetch_count; i++) {
		if (probe->fetches[i].base != TT_BASE_RETURN)
			needs.arguments |= TT_BIT(probe->fetches[i].argument);
		if (probe->spec.late & TT_BIT(i) && probe->fetches[i].loads)
			needs.result_only = false;
	}
	return needs;
}

/* Returns the number of the places of the function's inputs, 0 if it has none, or -ENOMEM. */
static int need_tensors(struct tt_plan_builder *builder, const char *name,
			struct tt_site_needs *needs)
{
	const struct tt_probe *probe = builder->probe;
	const char *places = builder->places ?: "";
	int arguments;

	if (!tt_probe_reads_inputs(builder->request->catalog, probe, name))
		return 0;
	arguments = tt_probe_tensor_arguments(probe, places);
	if (arguments < 0)
		return arguments;
	needs->arguments |= arguments;
	needs->results |= tt_probe_output_needs_results(builder->request->catalog, probe, name);
	return *places ? tt_builder_intern(builder, places) : 0;
}

int tt_builder_add_function(struct tt_plan_builder *builder, const struct tt_symbol *symbol,
			    const char *name)
{
	tt_cleanup(tt_function_sites_clear) struct tt_function_sites sites = { 0 };
	struct tt_site_needs needs = needs_of(builder->probe);
	const tt_strings *per_thread = &pack_of(builder)->thread_stream_symbols;
	bool exits_only = builder->request->import || builder->request->destinations.count;
	uint32_t flags = tt_strings_match(per_thread, symbol->name) ? TT_HOOK_THREAD_STREAM : 0;
	struct tt_error cause;
	int places = need_tensors(builder, name, &needs), result;

	if (places < 0)
		return places;
	result = tt_find_sites(builder->binary, symbol->address, &needs, &sites, &cause);
	if (result == -ENOMEM)
		return result;
	if (result)
		return tt_builder_add_gap(builder, TT_GAP_FLAW, symbol->name, "%s", cause.message);
	/* A backend has such a stub for each collective that it lacks. */
	if (sites.never_returns && builder->probe->spec.event == TT_EVENT_COLLECTIVE)
		return tt_builder_add_gap(builder, TT_GAP_CHOSEN, symbol->name, "%s",
					  sites.no_exits.message);
	if (*sites.no_exits.message) {
		result = tt_builder_add_gap(builder, TT_GAP_FLAW, symbol->name,
					    "its exits cannot be probed: %s",
					    sites.no_exits.message);
		/* An allocation can be counted without its identity. Half a span is no use. */
		if (result || builder->probe->spec.event != TT_EVENT_ALLOC || exits_only)
			return result;
	}
	result = start_function(builder, symbol->name, name, NULL);
	if (!result)
		tt_vector_last(&builder->plan->functions)->places = places;
	result = result ?: find_members(builder, tt_vector_last(&builder->plan->functions));
	if (!result && !exits_only)
		result = add_point(builder, &sites.entry, flags | entry_flags(builder, &sites),
				   NULL);
	return result ?: add_exits(builder, symbol->name, &sites);
}

int tt_builder_add_start(struct tt_plan_builder *builder, const struct tt_symbol *symbol,
			 const char *name)
{
	struct tt_plan_point point = { .flags = TT_HOOK_ENTRY };

	if (tt_binary_find_offset(builder->binary, symbol->address, &point.offset))
		return 0;
	if (start_function(builder, symbol->name, name, NULL))
		return -ENOMEM;
	tt_vector_last(&builder->plan->functions)->point_count = 1;
	return tt_vector_push(&builder->plan->points, point);
}

/* The site is probed all the same, for what its other arguments tell. */
static int note_unreadable_argument(struct tt_plan_builder *builder, const struct tt_usdt *usdt)
{
	for (size_t i = 0; i < builder->probe->fetch_count; i++) {
		struct tt_fetch fetch = builder->probe->fetches[i];

		if (!tt_usdt_fetch(usdt->arguments, &fetch))
			return tt_builder_add_gap(builder, TT_GAP_FLAW, usdt->name,
						  "arg%u cannot be read from \"%s\"",
						  builder->probe->fetches[i].argument,
						  usdt->arguments);
	}
	return 0;
}

int tt_builder_add_usdt(struct tt_plan_builder *builder, const struct tt_usdt *usdt,
			const char *name)
{
	struct tt_plan_point point = { .offset = usdt->offset,
				       .semaphore = usdt->semaphore,
				       .flags = TT_HOOK_ENTRY | TT_HOOK_EXIT,
				       .emulated = true };

	if (usdt->flaw)
		return tt_builder_add_gap(builder, TT_GAP_FLAW, usdt->name, "%s", usdt->flaw);
	if (note_unreadable_argument(builder, usdt) ||
	    start_function(builder, usdt->name, name, usdt->arguments))
		return -ENOMEM;
	tt_vector_last(&builder->plan->functions)->point_count = 1;
	return tt_vector_push(&builder->plan->points, point);
}

int tt_builder_add_system_call(struct tt_plan_builder *builder,
			       const struct tt_system_call_site *call)
{
	bool begins = builder->probe->spec.event == TT_EVENT_MAPPING_BEGIN;
	const struct tt_site *site = begins ? &call->before : &call->after;
	/* Below the stack pointer, so that it lies inside any call of the same function. */
	struct tt_plan_point point = { .offset = site->offset,
				       .depth = -(int32_t)sizeof(uint64_t),
				       .flags = TT_HOOK_ENTRY | TT_HOOK_EXIT,
				       .emulated = site->emulated };

	if (call->flaw)
		return tt_builder_add_gap(builder, TT_GAP_FLAW, builder->probe->symbols.items[0],
					  "%s", call->flaw);
	if (start_function(builder, "a system call", "", begins ? call->number : call->values))
		return -ENOMEM;
	tt_vector_last(&builder->plan->functions)->point_count = 1;
	return tt_vector_push(&builder->plan->points, point);
}
