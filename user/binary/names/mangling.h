/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Demangles C++ symbols, and rules out cheaply those that cannot match a pattern. */
#pragma once

#include "base/common.h"

/*
 * Demangling half a million names takes seconds, so a search first discards nearly all of them
 * by what can be told from the mangled form. Neither test ever discards a name that would match.
 */

/* These bits of a hash are of the first letters alone. A pattern may know no more than those. */
#define TT_KEY_START 0xfe00

/* Hashes of the two outermost identifiers of a name; 0 where there is none or it is not plain. */
struct tt_name_key {
	uint16_t outer, inner;
};

struct tt_name_key tt_key_of_symbol(const char *symbol);
struct tt_name_key tt_key_of_pattern(const char *pattern);

static inline bool tt_key_admits(struct tt_name_key pattern, struct tt_name_key symbol)
{
	return (!pattern.outer || pattern.outer == symbol.outer ||
		pattern.outer == (symbol.outer & TT_KEY_START)) &&
	       (!pattern.inner || !symbol.inner || pattern.inner == symbol.inner);
}

/* Words of a pattern that the symbol of any match spells out. */
struct tt_name_words {
	struct {
		const char *start;
		size_t length;
	} items[8];
	size_t count;
};

void tt_words_of_pattern(const char *pattern, struct tt_name_words *words);
bool tt_words_admit(const struct tt_name_words *words, const char *symbol);

struct tt_name_buffer {
	char text[4096];
	size_t length;
};

bool tt_is_mangled(const char *name);
bool tt_is_cold_part(const char *symbol);

/* The symbol without its version. False if it does not fit. */
bool tt_name_as_linked(const char *symbol, struct tt_name_buffer *name);

/* The name of struct tt_symbol. False also for thunks and what is local to a function. */
bool tt_name_as_written(const char *symbol, struct tt_name_buffer *name);

/* The types of a C++ function's parameters, as in "int, char const*". NULL for a clone, or in
 * doubt. */
char *tt_name_parameters(const char *symbol, struct tt_name_buffer *name);

/* The name of any symbol, to be read and not matched. One that does not fit loses its end. */
const char *tt_name_to_show(const char *symbol, struct tt_name_buffer *name);
