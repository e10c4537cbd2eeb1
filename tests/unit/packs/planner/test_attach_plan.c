/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/attach_plan.h"
#include "tests/unit/packs/catalog.h"

#define OP_NAMED(name) "{'symbol': 'run', 'event': 'op', 'name': '" name "'}"
#define ALLOC(size, id) \
	"{'symbol': 'get', 'event': 'alloc', 'tier': 'request', 'size': '" size "', 'id': '" id "'}"

static struct tt_catalog catalog;
static struct tt_plan plan;
static struct tt_attach_plan attach;

static void clear(void)
{
	tt_attach_plan_clear(&attach);
	tt_plan_clear(&plan);
	tt_catalog_clear(&catalog);
}

TestSuite(attach_plan, .fini = clear);

/* A function with one exit, whose name is the offset of its entry. */
static void add_function(uint32_t probe, uint32_t entry, uint32_t exit, uint32_t exit_flags)
{
	struct tt_plan_function function = {
		.probe = probe, .name = entry, .first_point = plan.points.count, .point_count = 2
	};
	struct tt_plan_point first = { .offset = entry, .flags = TT_HOOK_ENTRY };
	struct tt_plan_point last = { .offset = exit, .flags = TT_HOOK_EXIT | exit_flags };

	cr_assert_eq(tt_vector_push(&plan.functions, function), 0);
	cr_assert_eq(tt_vector_push(&plan.points, first), 0);
	cr_assert_eq(tt_vector_push(&plan.points, last), 0);
}

static const struct tt_attach_site *attach_plan_of(const char *pack, size_t site_count)
{
	add_pack(&catalog, pack);
	cr_assert_eq(tt_attach_plan_make(&catalog, &plan, &attach), 0);
	cr_assert_eq(attach.sites.count, site_count);
	return attach.sites.items;
}

static const struct tt_hook *hook_of(const struct tt_attach_site *site, size_t index)
{
	cr_assert_lt(index, site->hook_count);
	return &attach.hooks.items[site->first_hook + index].hook;
}

Test(attach_plan, the_sites_of_a_page_stand_together)
{
	static const uint64_t order[] = { 8300, 8200, 4200, 4100, 20, 10 };
	const struct tt_attach_site *sites;

	add_function(0, 10, 4200, 0);
	add_function(0, 4100, 20, 0);
	add_function(0, 8200, 8300, 0);
	sites = attach_plan_of(PACK_OF(OP_NAMED("add")), 6);
	for (size_t i = 0; i < TT_ARRAY_SIZE(order); i++)
		cr_expect_eq(sites[i].offset, order[i]);
}

Test(attach_plan, exits_come_before_entries)
{
	static const uint64_t order[] = { 19, 29, 10, 20 };
	const struct tt_attach_site *sites;

	add_function(0, 20, 29, 0);
	add_function(0, 10, 19, 0);
	sites = attach_plan_of(PACK_OF(OP_NAMED("add")), 4);
	for (size_t i = 0; i < TT_ARRAY_SIZE(order); i++) {
		cr_expect_eq(sites[i].offset, order[i]);
		cr_expect_eq(sites[i].enters, i >= 2);
		cr_expect_eq(attach.hooks.items[sites[i].first_hook].name, i >= 2 ? order[i] : 0);
	}
}

Test(attach_plan, a_shared_exit_has_one_hook_for_each_probe)
{
	const struct tt_attach_site *exit;

	add_function(0, 10, 99, 0);
	add_function(1, 20, 99, 0);
	add_function(0, 30, 99, 0);
	exit = attach_plan_of(PACK_OF(ALLOC("arg0", "ret") "," ALLOC("arg1", "ret")), 4);
	cr_expect_eq(exit->hook_count, 2);
	cr_expect_eq(exit->recipe.count, 1);
	cr_expect_eq(exit->recipe.fetches[0].base, TT_BASE_RETURN);
	for (size_t i = 0; i < 2; i++) {
		cr_expect_eq(hook_of(exit, i)->spec, i);
		cr_expect_eq(hook_of(exit, i)->slots[0], 0);
		cr_expect_eq(hook_of(exit, i)->slots[1], TT_NO_SLOT);
	}
}

Test(attach_plan, an_out_parameter_is_kept_at_the_entry_for_the_exit)
{
	const struct tt_attach_site *exit, *entry;

	add_function(0, 10, 19, 0);
	exit = attach_plan_of(PACK_OF(ALLOC("arg1", "after([arg2])")), 2);
	entry = exit + 1;
	cr_expect(entry->recipe.keeps);
	cr_expect_eq(entry->recipe.fetches[0].argument, 2);
	cr_expect_eq(entry->recipe.fetches[0].loads, 0);
	cr_expect_neq(entry->recipe.fetches[0].tag, 0);
	cr_expect_eq(hook_of(entry, 0)->slots[0], TT_NO_SLOT);
	cr_expect_eq(hook_of(entry, 0)->slots[1], 1);
	cr_expect_eq(exit->recipe.fetches[0].base, TT_BASE_KEPT);
	cr_expect_eq(exit->recipe.fetches[0].loads, 1);
	cr_expect_eq(exit->recipe.fetches[0].tag, entry->recipe.fetches[0].tag);
}

Test(attach_plan, a_jump_away_reads_no_result)
{
	const struct tt_attach_site *exit;

	add_function(0, 10, 19, TT_HOOK_LEAVES);
	exit = attach_plan_of(PACK_OF(ALLOC("arg0", "ret")), 2);
	cr_expect_eq(exit->recipe.count, 0);
	cr_expect_eq(hook_of(exit, 0)->slots[0], TT_NO_SLOT);
}

Test(attach_plan, a_site_copies_one_string_for_the_hooks_that_want_that_one)
{
	const struct tt_attach_site *exit, *entry;

	for (uint32_t probe = 0; probe < 3; probe++)
		add_function(probe, 10, 19, 0);
	exit = attach_plan_of(
		PACK_OF(OP_NAMED("str(arg0)") "," OP_NAMED("str(arg1)") "," OP_NAMED("str(arg0)")),
		2);
	entry = exit + 1;
	cr_expect(hook_of(entry, 0)->flags & TT_HOOK_ATTACHMENT);
	cr_expect_not(hook_of(entry, 1)->flags & TT_HOOK_ATTACHMENT);
	cr_expect(hook_of(entry, 2)->flags & TT_HOOK_ATTACHMENT);
	cr_expect_eq(exit->recipe.attachment.kind, TT_ATTACH_NOTHING);
}

Test(attach_plan, a_value_that_a_full_recipe_cannot_take_has_no_slot)
{
	const struct tt_attach_site *entry;

	add_function(0, 10, 19, 0);
	add_function(1, 10, 19, 0);
	entry = 1 +
		attach_plan_of(
			PACK_OF(ALLOC("arg1+arg2+arg3+arg4+arg5+arg6+arg7+arg8+arg9+arg10+arg11",
				      "arg0") "," ALLOC("arg12", "arg3")),
			2);
	cr_expect_eq(entry->recipe.count, TT_MAX_VALUES);
	cr_expect_eq(hook_of(entry, 1)->slots[0], 3);
	cr_expect_eq(hook_of(entry, 1)->slots[1], TT_NO_SLOT);
}
