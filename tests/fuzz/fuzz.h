/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <stdio.h>

#include "packs/language/loader.h"
#include "packs/planner/attach_plan.h"
#include "packs/planner/plan_codec.h"
#include "packs/tensors/site_script.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition)                                                                  \
	do {                                                                                \
		if (!(condition)) {                                                         \
			fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                            \
		}                                                                           \
	} while (0)

static inline struct tt_plan_request request_for_fixtures(struct tt_catalog *catalog)
{
	const char *path = "tests/fuzz/fixtures.json";
	struct tt_error error = { 0 };
	int result = tt_catalog_load(catalog, &path, 1, &error);

	fputs(error.message, stderr);
	require(!result);
	return (struct tt_plan_request){ .catalog = catalog,
					 .pack = catalog->packs.items,
					 .module.file = "fixture.so" };
}

/* What the privileged process does with a plan that it has accepted. */
static inline void wire(const struct tt_catalog *catalog, const struct tt_plan *plan)
{
	tt_cleanup(tt_attach_plan_clear) struct tt_attach_plan attach = { 0 };

	require(!tt_attach_plan_make(catalog, plan, &attach));
	tt_vector_each(hook, &attach.hooks) {
		tt_cleanup(tt_script_clear) tt_script script = { 0 };

		require(!tt_site_script_add(&script, catalog, plan, hook->function, hook->point));
	}
}
