/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "base/error.h"

/* One ELF file, which nobody vouches for: damage is an error or an empty answer, never a crash. */
struct tt_binary;

struct tt_symbol {
	/*
	 * As a person writes it: demangled, without return type, parameters or version. A clone
	 * keeps its suffix, as in "pool::take.isra.0". Valid during the visit only.
	 */
	const char *name;
	uint64_t address;
};

/* A visitor stops the search by returning a negative errno, which the search then returns. */
typedef int tt_symbol_visitor(void *context, const struct tt_symbol *symbol);
typedef int tt_string_visitor(void *context, const char *string);

/* Borrows @fd, which must stay open. Fails with -ENOEXEC on what is no ELF file of this machine. */
int tt_binary_open(int fd, struct tt_binary **binary, struct tt_error *error);

/*
 * Visits the functions of both symbol tables whose name matches @pattern (base/pattern.h), once
 * for each address. A pattern that starts with "_Z" is matched against the mangled name instead.
 * Cold parts and indirect functions are not functions here.
 */
int tt_binary_find_functions(struct tt_binary *binary, const char *pattern,
			     tt_symbol_visitor *visit, void *context);

/* The function that the dynamic linker would take from this file for @name, or -ENOENT. */
int tt_binary_find_export(struct tt_binary *binary, const char *name, uint64_t *address);

/* Where the code at @offset of the file is loaded, or -ENOENT. */
int tt_binary_find_code(const struct tt_binary *binary, uint64_t offset, uint64_t *address);

/* Visits the C strings in read-only data that match @pattern. */
int tt_binary_find_strings(struct tt_binary *binary, const char *pattern, tt_string_visitor *visit,
			   void *context);

void tt_binary_close(struct tt_binary **binary);
