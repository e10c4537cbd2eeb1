/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Virtual functions, found without symbols. Stripping keeps the type information of the Itanium
 * C++ ABI: a class's name leads to its type_info, and that to its bases and its vtables.
 * Classes are named as in source, with their namespaces.
 */
#pragma once

#include "binary/binary.h"

/* The classes of one file, which must stay open. */
struct tt_classes;

struct tt_method {
	const char *class_name; /* of one class that has it; valid during the visit only */
	uint64_t address;
	const char *flaw; /* why it must not be probed, or NULL */
};

typedef int tt_method_visitor(void *context, const struct tt_method *method);

int tt_classes_read(struct tt_binary *binary, struct tt_classes **classes);
void tt_classes_free(struct tt_classes **classes);

/* The number of slots in the class's primary vtable, -ENOENT or -ENOMEM. */
int tt_classes_count_slots(struct tt_classes *classes, const char *name);

/*
 * Visits, once each, the functions in @slot of the class, and with @subclasses those that stand
 * for it in the classes derived from it. Their `this` points to the named class's part of the
 * object. A pure slot is skipped. A function that is also in an unrelated slot has a flaw.
 */
int tt_classes_find_methods(struct tt_classes *classes, const char *name, uint32_t slot,
			    bool subclasses, tt_method_visitor *visit, void *context);
