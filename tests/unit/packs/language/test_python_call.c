/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "tests/unit/packs/catalog.h"

#define STEP_WITH(keys) PACK_OF("{'symbol': 'call', 'event': 'step', " keys "}")

Test(python_call, mistakes_are_named)
{
	expect_fault(STEP_WITH("^'instance_of': 'Module'"), "with its module");
	expect_fault(STEP_WITH("^'instance_of': 'nn.'"), "ASCII characters");
	expect_fault(STEP_WITH("^'instance_of': 'nn.Module', 'when': 'arg0'"), "the place of");
	expect_fault(STEP_WITH("^'instance_of': 'a.B', 'inner_under': ['a', 'b', 'c', 'd']"),
		     "may name 3");
	expect_fault(STEP_WITH("^'inner_under': 'run'"), "needs \"instance_of\"");
	expect_fault(PACK_OF("^{'listed_as': '__call__', 'event': 'step'}"), "needs a \"slot\"");
}

Test(python_call, a_secondary_module_is_no_sign_of_the_runtime)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };
	struct tt_module_name python = { .file = "python3" };

	add_pack(&catalog, STEP_WITH("'modules': 'python3', 'secondary': true"));
	cr_expect_eq(tt_catalog_wanting(&catalog, &python), 0);
	cr_expect_eq(tt_catalog_also_wanting(&catalog, 0, &python), 0);
	cr_expect_eq(tt_catalog_also_wanting(&catalog, TT_PACK_BIT(0), &python), TT_PACK_BIT(0));
}
