/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "tests/unit/packs/catalog.h"

#define HEAD "{'name': 'rt', 'modules': 'a', 'probes': [{'symbol': 'run', 'event': 'op'}], "
#define FLOPS(list) HEAD "'format_version': 2, 'flops': " list "}"
#define PRODUCT(keys) FLOPS("[{'op': 'mm', 'kind': 'product', " keys "}]")

Test(formula_reader, each_op_gets_the_formula)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };
	const struct tt_op_formula *read;

	add_pack(&catalog, FLOPS("[{'op': ['a', 'b*'], 'kind': 'product', 'operands': [3, 1]},"
				 "{'op': 'c', 'kind': 'attention', 'without': [4, 15]}]"));
	read = catalog.packs.items[0].formulas.items;
	cr_assert_eq(catalog.packs.items[0].formulas.count, 3);
	cr_expect_str_eq(read[1].op, "b*");
	cr_expect(read[1].formula.operands[0] == 3 && read[1].formula.operands[1] == 1);
	cr_expect(read[2].formula.operands[2] == 2 && read[2].formula.without == 0x8010);
}

Test(formula_reader, mistakes_are_named)
{
	expect_fault(HEAD "^'flops': []}", "needs \"format_version\": 2");
	expect_fault(HEAD "'format_version': 2, ^'flops': []}", "at least one object");
	expect_fault(FLOPS("[^{'op': 'mm'}]"), "needs the key \"kind\"");
	expect_fault(PRODUCT("^'operands': [0]"), "has 2 operands");
	expect_fault(PRODUCT("^'operands': [0, 16]"), "from 0 to 15");
	expect_fault(PRODUCT("^'without': 1"), "must be a list");
	expect_fault(FLOPS("[{'op': 'a', 'kind': 'convolution', ^'transposed': 'maybe'}]"),
		     "no yes");
}
