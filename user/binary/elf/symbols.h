/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds functions and variables by name. */
#pragma once

#include "binary/binary.h"

struct tt_symbol {
	/*
	 * As a person writes it: demangled, without return type, parameters or version. A clone
	 * keeps its suffix, as in "pool::take.isra.0". Valid during the visit only.
	 */
	const char *name;
	uint64_t address;
	const char *linked; /* as the symbol table has it; NULL if it is not from one */
};

/* A visitor stops the search by returning a negative errno, which the search then returns. */
typedef int tt_symbol_visitor(void *context, const struct tt_symbol *symbol);

/*
 * Visits the functions of both symbol tables whose name matches @pattern (base/pattern.h), once
 * for each address. A pattern that starts with "_Z" is matched against the mangled name instead.
 * Cold parts and indirect functions are not functions here.
 */
int tt_binary_find_functions(struct tt_binary *binary, const char *pattern,
			     tt_symbol_visitor *visit, void *context);

/* The function that the dynamic linker would take from this file for @name, or -ENOENT. */
int tt_binary_find_export(struct tt_binary *binary, const char *name, uint64_t *address);

/* The address of a symbol of any type that the file defines, or 0. */
uint64_t tt_binary_find_object(const struct tt_binary *binary, const char *name);
