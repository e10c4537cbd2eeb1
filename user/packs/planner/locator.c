/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/locator.h"

#include <stdio.h>

#include "binary/data/references.h"
#include "binary/data/tables.h"

static int visit_method(void *context, const struct tt_method *method)
{
	struct tt_function_search *search = context;
	char name[256];

	snprintf(name, sizeof(name), "%.230s[%u]", method->class_name, search->slot);
	if (!method->flaw)
		return search->visit(
			search->context,
			&(struct tt_symbol){ .name = name, .address = method->address });
	search->found = true;
	return tt_builder_add_gap(search->builder, TT_GAP_FLAW, name, "%s", method->flaw);
}

static int find_in_class(struct tt_function_search *search, const struct tt_locator *locator)
{
	int length;

	if (!search->classes && tt_classes_read(search->builder->binary, &search->classes))
		return -ENOMEM;
	length = tt_classes_count_slots(search->classes, search->pattern);
	if (length == -ENOMEM)
		return length;
	tt_error_set(&search->missing, "no such %s in this file",
		     length < 0 ? "vtable" : "virtual function");
	tt_vector_each(layout, &locator->layouts) {
		search->slot = layout->slot;
		/* The vtable of an abstract class is often optimised away. */
		if (layout->length ? (int)layout->length == length
				   : length < 0 || (int)layout->slot < length)
			return tt_classes_find_methods(search->classes, search->pattern,
						       layout->slot, locator->subclasses,
						       visit_method, search);
	}
	if (length >= 0)
		tt_error_set(&search->missing,
			     "its vtable has %d slots, a layout that the pack does not know",
			     length);
	return 0;
}

static int find_by_string(struct tt_function_search *search)
{
	char name[256];
	struct tt_symbol function = { .name = name };
	int result = tt_binary_find_user_of_string(search->builder->binary, search->pattern,
						   &function.address);

	if (result == -ENOENT || result == -ENOTUNIQ) {
		tt_error_set(&search->missing, "%s to this string",
			     result == -ENOENT ? "no function refers" : "several functions refer");
		return 0;
	}
	snprintf(name, sizeof(name), "the function that refers to %s", search->pattern);
	return result ?: search->visit(search->context, &function);
}

static int find_in_table(struct tt_function_search *search, uint32_t slot)
{
	char name[256];
	struct tt_symbol function = { .name = name };
	int result = tt_binary_find_listed_function(search->builder->binary, search->pattern, slot,
						    &function.address);

	if (result == -ENOENT || result == -ENOTUNIQ) {
		tt_error_set(&search->missing, "%s listed under this name",
			     result == -ENOENT ? "no function is" : "several functions are");
		return 0;
	}
	snprintf(name, sizeof(name), "the function listed as %s", search->pattern);
	return result ?: search->visit(search->context, &function);
}

int tt_locate_functions(struct tt_function_search *search)
{
	const struct tt_locator *locator = &search->builder->probe->locator;
	struct tt_binary *binary = search->builder->binary;

	if (locator->kind == TT_LOCATOR_CLASS)
		return find_in_class(search, locator);
	if (locator->kind == TT_LOCATOR_STRING)
		return find_by_string(search);
	if (locator->kind == TT_LOCATOR_TABLE)
		return find_in_table(search, locator->layouts.items[0].slot);
	if (locator->kind == TT_LOCATOR_PAUSE)
		return tt_binary_find_spinners(binary, search->visit, search->context);
	return tt_binary_find_functions(binary, search->pattern, search->visit, search->context);
}

static int stop_at_first(void *context, const struct tt_symbol *symbol)
{
	(void)context;
	(void)symbol;
	return -EEXIST;
}

static bool has_function(const struct tt_plan_builder *builder, const tt_strings *patterns)
{
	tt_vector_each(pattern, patterns)
		if (tt_binary_find_functions(builder->binary, *pattern, stop_at_first, NULL) ==
		    -EEXIST)
			return true;
	return false;
}

bool tt_probe_suits_file(const struct tt_plan_builder *builder)
{
	const struct tt_probe *probe = builder->probe;

	return tt_probe_wants(builder->request->catalog, probe, &builder->request->module) &&
	       !has_function(builder, &probe->unless) &&
	       (!probe->requires.count || has_function(builder, &probe->requires));
}
