/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/data/strings.h"
#include "fixture.h"

#define PATH BINARY_FIXTURES "/names.so"

struct found {
	size_t count;
	uint64_t address;
	char name[256];
};

static struct fixture fixture;

static void set_up(void)
{
	fixture = open_fixture(PATH);
}

static void tear_down(void)
{
	close_fixture(&fixture);
}

TestSuite(binary_names, .init = set_up, .fini = tear_down);

static int note_string(void *context, const char *string)
{
	struct found *found = context;

	found->count++;
	snprintf(found->name, sizeof(found->name), "%s", string);
	return 0;
}

static int note_symbol(void *context, const struct tt_symbol *symbol)
{
	struct found *found = context;

	found->address = symbol->address;
	return note_string(found, symbol->name);
}

static struct found find(const char *pattern)
{
	struct found found = { 0 };

	cr_assert_eq(tt_binary_find_functions(fixture.binary, pattern, note_symbol, &found), 0);
	return found;
}

Test(binary_names, a_pattern_finds_the_function_as_it_is_written)
{
	static const struct {
		const char *pattern, *name, *symbol;
	} cases[] = {
		{ "plain", "plain", "plain" },
		{ "plain_alias", "plain_alias", "plain" },
		{ "internal", "internal", "_ZL8internalv" },
		{ "pool::take.isra.*", "pool::take.isra.0", "_ZN4pool4takeEl.isra.0" },
		{ "pool::give", "pool::give", "_ZN4pool4giveEl.localalias" },
		{ "pool::label", "pool::label", "_ZN4pool5labelB5cxx11Ev" },
		{ "pool::make<unsigned int>", "pool::make<unsigned int>", "_ZN4pool4makeIjEET_v" },
		{ "pool::arena::arena", "pool::arena::arena", "_ZN4pool5arenaC1Ev" },
		{ "pool::*::size", "pool::arena::size", "_ZNK4pool5arena4sizeEv" },
		{ "*::operator[]", "pool::arena::operator[]", "_ZN4pool5arenaixEl" },
		{ "*<unsig*>", "pool::make<unsigned int>", "_ZN4pool4makeIjEET_v" },
		{ "po*ke_a*", "pool::take_all", "_ZN4pool8take_allEv" },
		{ "*::unnamed", "(anonymous namespace)::unnamed", "_ZN12_GLOBAL__N_17unnamedEv" },
		{ "_ZN4pool4takeEll", "pool::take", "_ZN4pool4takeEll" },
		{ "inter*", "internal", "_ZL8internalv" },
		{ "pool*ke_all", "pool::take_all", "_ZN4pool8take_allEv" },
		{ "_ZN4po*8take_allEv", "pool::take_all", "_ZN4pool8take_allEv" },
		{ "_ZN4pool8take*", "pool::take_all", "_ZN4pool8take_allEv" },
		{ "_ZN4pool8*", "pool::take_all", "_ZN4pool8take_allEv" },
	};

	for (size_t i = 0; i < TT_ARRAY_SIZE(cases); i++) {
		struct found found = find(cases[i].pattern);

		cr_expect_eq(found.count, 1, "%s: %zu", cases[i].pattern, found.count);
		cr_expect_str_eq(found.name, cases[i].name);
		cr_expect_eq(found.address, address_by_nm(PATH, cases[i].symbol), "%s", found.name);
	}
}

Test(binary_names, overloads_and_versions_match_but_clones_cold_parts_and_lambdas_do_not)
{
	cr_expect_eq(find("pool::take").count, 2);
	cr_expect_eq(find("versioned").count, 2);
	cr_expect_eq(find("pool::take*").count, 4, "two overloads, the clone and take_all");
	cr_expect_eq(find("take").count, 0);
	cr_expect_eq(find("indirect").count, 0);
}

Test(binary_names, aliases_are_visited_once)
{
	cr_expect_eq(find("plain*").count, 1);
}

static int refuse(void *context, const struct tt_symbol *symbol)
{
	note_symbol(context, symbol);
	return -EINTR;
}

Test(binary_names, a_visitor_can_stop_the_search)
{
	struct found found = { 0 };

	cr_expect_eq(tt_binary_find_functions(fixture.binary, "*", refuse, &found), -EINTR);
	cr_expect_eq(found.count, 1);
}

Test(binary_names, an_export_is_the_default_version_of_a_dynamic_function)
{
	uint64_t address;

	cr_assert_eq(tt_binary_find_export(fixture.binary, "versioned", &address), 0);
	cr_expect_eq(address, address_by_nm(PATH, "new_version"));
	cr_expect_eq(tt_binary_find_export(fixture.binary, "_ZL8internalv", &address), -ENOENT);
	cr_expect_eq(tt_binary_find_export(fixture.binary, "indirect", &address), -ENOENT);
	cr_expect_eq(tt_binary_find_export(fixture.binary, "__cxa_finalize", &address), -ENOENT);
}

Test(binary_names, strings_match_whole_and_only_in_read_only_data)
{
	struct found found = { 0 };

	cr_assert_eq(tt_binary_find_strings(fixture.binary, "*.*(*) -> *", note_string, &found), 0);
	cr_expect_eq(found.count, 2);
	cr_assert_eq(tt_binary_find_strings(fixture.binary, "*.out(*", note_string, &found), 0);
	cr_expect_str_eq(found.name, "add.out(Tensor self) -> Tensor");
}
