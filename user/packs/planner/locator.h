/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the functions that a probe names: by symbol, class, string, table or spinning loop. */
#pragma once

#include "binary/data/vtables.h"
#include "packs/planner/builder.h"

struct tt_function_search {
	struct tt_plan_builder *builder; /* has the file and the probe */
	tt_symbol_visitor *visit;
	void *context;
	struct tt_classes *classes; /* read when first needed; the owner frees them */
	const char *pattern;
	uint32_t slot;
	bool found;		 /* the visitor sets it, and so does a function that became a gap */
	struct tt_error missing; /* what to say if it finds nothing */
};

int tt_locate_functions(struct tt_function_search *search);

/* By the file's name, and by the probe's "unless" and "requires". */
bool tt_probe_suits_file(const struct tt_plan_builder *builder);
