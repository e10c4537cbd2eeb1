/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds functions that have no symbol, by "class" or by "refers_to". */
#pragma once

#include "binary/data/vtables.h"
#include "binary/elf/symbols.h"
#include "packs/pack.h"

struct tt_locator_search {
	struct tt_binary *binary;
	struct tt_classes *classes; /* read when first needed; the owner frees them */
	tt_symbol_visitor *visit;
	int (*refuse)(void *context, const char *name, const char *reason);
	void *context;
	struct tt_error missing; /* what to say if the last search visited and refused nothing */
};

/* @name is one of the probe's classes or strings. */
int tt_locator_find(struct tt_locator_search *search, const struct tt_locator *locator,
		    const char *name);

/* What a probe looks for, to go before the name: "the function", for one. */
const char *tt_locator_noun(const struct tt_locator *locator);
