/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds functions that have no symbol, by "class" or by "refers_to". */
#pragma once

#include "binary/data/vtables.h"
#include "binary/elf/symbols.h"
#include "packs/document.h"

struct tt_locator_search {
	struct tt_binary *binary;
	struct tt_classes *classes; /* read when first needed; the owner frees them */
	tt_symbol_visitor *visit;
	int (*refuse)(void *context, const char *name, const char *reason);
	void *context;
	struct tt_error missing; /* what to say if the last search visited and refused nothing */
};

/* The key by which a probe's object uses one of these locators, or NULL. */
const char *tt_locator_key(const cJSON *object);

int tt_locator_read(const struct tt_document *document, const cJSON *object,
		    struct tt_locator *locator);

/* @name is one of the probe's classes or strings. */
int tt_locator_find(struct tt_locator_search *search, const struct tt_locator *locator,
		    const char *name);

/* What a probe looks for, to go before the name: "the function", for one. */
const char *tt_locator_noun(const struct tt_locator *locator);
