/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/locator.h"

#include <stdio.h>

#include "binary/data/references.h"

struct slot_search {
	const struct tt_locator_search *search;
	uint32_t slot;
};

static int visit_method(void *context, const struct tt_method *method)
{
	const struct slot_search *slots = context;
	const struct tt_locator_search *search = slots->search;
	char name[256];

	snprintf(name, sizeof(name), "%.230s[%u]", method->class_name, slots->slot);
	if (method->flaw)
		return search->refuse(search->context, name, method->flaw);
	return search->visit(search->context, &(struct tt_symbol){ name, method->address });
}

static int find_in_class(struct tt_locator_search *search, const struct tt_locator *locator,
			 const char *name)
{
	int length;

	if (!search->classes && tt_classes_read(search->binary, &search->classes))
		return -ENOMEM;
	length = tt_classes_count_slots(search->classes, name);
	if (length == -ENOMEM)
		return length;
	tt_error_set(&search->missing, "no such %s in this file",
		     length < 0 ? "vtable" : "virtual function");
	tt_vector_each(layout, &locator->layouts) {
		struct slot_search slots = { search, layout->slot };

		/* The vtable of an abstract class is often optimised away. */
		if (layout->length ? (int)layout->length == length
				   : length < 0 || (int)layout->slot < length)
			return tt_classes_find_methods(search->classes, name, layout->slot,
						       locator->subclasses, visit_method, &slots);
	}
	if (length >= 0)
		tt_error_set(&search->missing,
			     "its vtable has %d slots, a layout that the pack does not know",
			     length);
	return 0;
}

static int find_by_string(struct tt_locator_search *search, const char *text)
{
	char name[256];
	struct tt_symbol function = { .name = name };
	int result = tt_binary_find_user_of_string(search->binary, text, &function.address);

	if (result == -ENOENT || result == -ENOTUNIQ) {
		tt_error_set(&search->missing, "%s to this string",
			     result == -ENOENT ? "no function refers" : "several functions refer");
		return 0;
	}
	snprintf(name, sizeof(name), "the function that refers to %s", text);
	return result ?: search->visit(search->context, &function);
}

int tt_locator_find(struct tt_locator_search *search, const struct tt_locator *locator,
		    const char *name)
{
	return locator->kind == TT_LOCATOR_CLASS ? find_in_class(search, locator, name)
						 : find_by_string(search, name);
}

const char *tt_locator_noun(const struct tt_locator *locator)
{
	static const char *const nouns[] = {
		[TT_LOCATOR_SYMBOL] = "the function",
		[TT_LOCATOR_CLASS] = "a known layout of the class",
		[TT_LOCATOR_STRING] = "the function that refers to",
	};

	return nouns[locator->kind];
}
