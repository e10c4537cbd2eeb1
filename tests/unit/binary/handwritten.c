/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which instruction is chosen, and what is refused. In this fixture an address is its offset. */
#include "binary/describe.h"
#include "fixture.h"
#include "vmlinux/x86_64/conditions.h"

#define PATH BINARY_FIXTURES "/handwritten.so"

static struct fixture fixture;
static struct tt_function_sites sites;
static struct tt_error error;

static void set_up(void)
{
	fixture = open_fixture(PATH);
}

static void tear_down(void)
{
	tt_function_sites_clear(&sites);
	close_fixture(&fixture);
}

TestSuite(binary_sites, .init = set_up, .fini = tear_down);

static int find(const char *name, struct tt_site_needs needs)
{
	tt_function_sites_clear(&sites);
	return tt_find_sites(fixture.binary, address_by_nm(PATH, name), &needs, &sites, &error);
}

static void expect_site(struct tt_site site, const char *label, uint32_t depth, bool emulated)
{
	cr_expect_eq(site.offset, address_by_nm(PATH, label), "not at %s", label);
	cr_expect_eq(site.depth, depth, "at %s", label);
	cr_expect_eq(site.emulated, emulated, "at %s", label);
}

static struct tt_exit only_exit(const char *name, bool results)
{
	cr_assert_eq(find(name, (struct tt_site_needs){ .exits = true, .results = results }), 0);
	cr_assert_eq(sites.exits.count, 1, "%s: %s", name, sites.no_exits.message);
	return sites.exits.items[0];
}

Test(binary_sites, a_hardened_function_gets_emulated_sites)
{
	expect_site(only_exit("protected", true).site, "protected.exit", 8, true);
	expect_site(sites.entry, "protected.entry", 0, true);
}

Test(binary_sites, only_an_exit_without_results_may_precede_a_free)
{
	expect_site(only_exit("frees", false).site, "frees.exit", 8, true);
	expect_site(only_exit("frees", true).site, "frees.return", 0, false);
}

Test(binary_sites, only_an_exit_without_results_may_precede_a_store)
{
	expect_site(only_exit("stores", false).site, "stores.exit", 0, true);
	expect_site(only_exit("stores", true).site, "stores.return", 0, false);
}

Test(binary_sites, a_branch_to_more_work_is_an_exit_only_the_other_way)
{
	const unsigned long zero = 1 << 6;
	struct tt_site site = only_exit("may_throw", false).site;

	expect_site(site, "may_throw.exit", 8, true);
	cr_expect(site.condition && condition_holds(site.condition, 0));
	cr_expect(!condition_holds(site.condition, zero));

	cr_assert_eq(find("system_call", (struct tt_site_needs){ .exits = true, .results = true }),
		     0);
	cr_assert_eq(sites.exits.count, 2);
	expect_site(sites.exits.items[0].site, "system_call.exit", 0, true);
	expect_site(sites.exits.items[1].site, "system_call.failure", 0, false);
	cr_expect(sites.exits.items[0].site.condition && !sites.exits.items[1].site.condition);
}

Test(binary_sites, a_branch_that_returns_either_way_needs_no_condition)
{
	cr_assert_eq(find("unlocks", (struct tt_site_needs){ .exits = true }), 0);
	cr_assert_eq(sites.exits.count, 2);
	expect_site(sites.exits.items[0].site, "unlocks.early", 8, true);
	expect_site(sites.exits.items[1].site, "unlocks.exit", 8, true);
	cr_expect(sites.exits.items[0].site.condition && !sites.exits.items[1].site.condition);
}

/* Counted from 1, struct pt_regs has rbx as its sixth word and r10 as its eighth. */
Test(binary_sites, a_result_is_read_before_it_is_moved_into_place)
{
	struct tt_site site = only_exit("moves_result", true).site;

	expect_site(site, "moves_result.exit", 8, true);
	cr_expect(site.result == 6 && !site.narrow);

	site = only_exit("narrows_result", true).site;
	expect_site(site, "narrows_result.exit", 8, true);
	cr_expect(site.result == 6 && site.narrow);
}

Test(binary_sites, an_entry_passes_an_alignment_by_the_copy_of_the_stack_pointer)
{
	cr_assert_eq(find("realigns", (struct tt_site_needs){ 0 }), 0);
	expect_site(sites.entry, "realigns.entry", (uint32_t)-8, true);
	cr_expect_eq(sites.entry.anchor, 8);
	cr_assert_eq(find("realigns", (struct tt_site_needs){ .callers = true }), 0);
	expect_site(sites.entry, "realigns", 0, false);
}

/* The processor itself says what each of the sixteen conditions means. */
Test(binary_sites, conditions_are_tested_as_the_processor_does)
{
	static const unsigned int flag_bits[] = { 0, 2, 6, 7, 11 };

	for (unsigned int choice = 0; choice < 1 << TT_ARRAY_SIZE(flag_bits); choice++) {
		unsigned long flags = 0;
		uint8_t holds[16] = { 0 };

		for (size_t i = 0; i < TT_ARRAY_SIZE(flag_bits); i++)
			flags |= (unsigned long)(choice >> i & 1) << flag_bits[i];
		__asm__ volatile("sub $128, %%rsp; push %1; popfq; lea 128(%%rsp), %%rsp\n"
				 ".irp code, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
				 ".byte 0x0f, 0x90 + \\code, 0x47, \\code\n" /* setCC code(%rdi) */
				 ".endr"
				 :
				 : "D"(holds), "r"(flags)
				 : "cc", "memory");
		for (unsigned int code = 0; code < TT_ARRAY_SIZE(holds); code++)
			cr_expect_eq(condition_holds(code, flags), holds[code], "%u on %#lx", code,
				     flags);
	}
}

Test(binary_sites, no_exit_lies_in_a_loop)
{
	expect_site(only_exit("spins", false).site, "spins.exit", 0, false);
}

Test(binary_sites, an_entry_keeps_the_arguments_that_are_needed)
{
	cr_assert_eq(find("clobbers", (struct tt_site_needs){ .arguments = TT_BIT(0) }), 0);
	expect_site(sites.entry, "clobbers.entry", 0, true);
	cr_assert_eq(find("clobbers", (struct tt_site_needs){ .arguments = TT_BIT(1) }), 0);
	expect_site(sites.entry, "clobbers", 0, false);
}

static const struct tt_site_needs of_allocator = {
	.arguments = TT_BIT(0), .exits = true, .results = true, .result_only = true
};

Test(binary_sites, an_allocators_entry_reads_an_argument_from_its_copy)
{
	cr_assert_eq(find("copies", of_allocator), 0);
	expect_site(sites.entry, "copies.entry", 0, true);
	cr_expect_eq(sites.entry.arguments[0], tt_architecture.argument_words[1] + 1);
}

Test(binary_sites, a_jump_to_memset_has_the_result_in_its_argument)
{
	cr_assert_eq(find("clears", of_allocator), 0);
	cr_assert_eq(sites.exits.count, 1);
	expect_site(sites.exits.items[0].site, "clears.exit", 0, true);
	cr_expect_not(sites.exits.items[0].leaves);
	cr_expect_eq(sites.exits.items[0].site.result, tt_architecture.argument_words[0] + 1);
}

static const struct tt_site_needs of_first_pointer = { .exits = true,
						       .results = true,
						       .out_argument = 1 };

Test(binary_sites, a_branch_before_the_last_store_is_an_exit_both_ways)
{
	const unsigned long zero = 1 << 6;

	cr_assert_eq(find("hands_out_first", of_first_pointer), 0);
	cr_assert_eq(sites.exits.count, 2);
	cr_expect_neq(sites.exits.items[0].site.stored, sites.exits.items[1].site.stored);
	tt_vector_each(exit, &sites.exits) {
		bool stores = !condition_holds(exit->site.condition, zero);

		expect_site(exit->site, "hands_out_first.exit", 8, true);
		cr_expect_eq(exit->site.stored, stores ? tt_architecture.argument_words[2] + 1 : 0);
		cr_expect_eq(exit->site.returns_zero, stores);
	}
}

Test(binary_sites, no_exit_precedes_a_store_that_cannot_be_foreseen)
{
	static const char *const cases[][2] = { { "hands_out_second", "hands_out_second.return" },
						{ "hands_out_changed", "hands_out_changed.return" },
						{ "hands_out_twice", "hands_out_twice.return" } };

	for (size_t i = 0; i < TT_ARRAY_SIZE(cases); i++) {
		cr_assert_eq(find(cases[i][0], of_first_pointer), 0);
		cr_assert_eq(sites.exits.count, 1);
		expect_site(sites.exits.items[0].site, cases[i][1], 0, false);
	}
}

Test(binary_sites, a_second_question_about_a_function_tells_of_its_later_calls)
{
	tt_cleanup(tt_describer_close) struct tt_describer *describer = NULL;
	uint64_t first = address_by_nm(PATH, "many_calls.first") - 1;
	tt_autoclose int file = open(PATH, O_RDONLY | O_CLOEXEC);
	struct tt_description told;

	cr_assert_eq(tt_describer_open(file, false, &describer), 0);
	tt_describe(describer, first, TT_OF_CALL, &told);
	cr_expect_eq(told.later_count, 0);
	tt_describe(describer, first, TT_OF_CALL, &told);
	cr_expect_eq(told.end, first + 1);
	cr_assert_eq(told.later_count, 2);
	cr_expect_eq(first + told.later[0].distance, address_by_nm(PATH, "many_calls.second") - 1);
	cr_expect_eq(first + told.later[1].distance, address_by_nm(PATH, "many_calls.third") - 1);
	cr_expect_str_eq(told.callees + told.later[0].callee, "free");
	cr_expect_str_eq(told.callees + told.later[1].callee, "getpid");
	cr_expect_eq(told.later[0].rule.stack.offset, 16);
	cr_expect_eq(told.later[1].rule.stack.offset, 8);
}

Test(binary_sites, a_function_that_only_jumps_stands_for_another)
{
	uint64_t address = address_by_nm(PATH, "only_jumps");

	cr_assert_eq(tt_skip_forwarders(fixture.binary, &address), 0);
	cr_expect_eq(address, address_by_nm(PATH, "clears"));
}

Test(binary_sites, a_branch_may_skip_a_lock)
{
	expect_site(only_exit("skips_lock", true).site, "skips_lock.exit", 0, false);
}

Test(binary_sites, no_site_lies_in_a_restartable_sequence)
{
	expect_site(only_exit("sequence", false).site, "sequence.exit", 0, false);
}

Test(binary_sites, an_entry_passes_over_what_cannot_be_probed)
{
	cr_assert_eq(find("long_nop", (struct tt_site_needs){ 0 }), 0);
	expect_site(sites.entry, "long_nop.entry", 0, false);
}

Test(binary_sites, a_lone_return_is_both_entry_and_exit)
{
	expect_site(only_exit("empty", true).site, "empty", 0, false);
	expect_site(sites.entry, "empty", 0, false);
}

Test(binary_sites, a_size_stands_in_for_unwind_tables)
{
	expect_site(only_exit("only_sized", true).site, "only_sized.exit", 0, false);
}

Test(binary_sites, a_tail_jump_within_the_file_is_followed)
{
	struct tt_exit exit = only_exit("forwards", true);

	expect_site(exit.site, "only_sized.exit", 0, false);
	cr_expect(exit.shared && !exit.leaves);
}

Test(binary_sites, a_tail_callee_is_found_only_within_the_file)
{
	uint64_t callee = 0;

	cr_expect_eq(tt_find_tail_callee(fixture.binary, address_by_nm(PATH, "forwards"), &callee),
		     0);
	cr_expect_eq(callee, address_by_nm(PATH, "only_sized"));
	cr_expect_eq(tt_find_tail_callee(fixture.binary, address_by_nm(PATH, "leaves"), &callee),
		     -ENOENT);
	cr_expect_eq(tt_find_tail_callee(fixture.binary, address_by_nm(PATH, "may_leave"), &callee),
		     -ENOENT);
}

Test(binary_sites, a_tail_jump_to_an_import_leaves)
{
	struct tt_exit exit = only_exit("leaves", false);

	expect_site(sites.entry, "leaves", 0, false);
	expect_site(exit.site, "leaves.exit", 0, true);
	cr_expect(exit.leaves && !exit.shared);
	cr_expect_str_eq(exit.import, "getpid");
}

Test(binary_sites, a_conditional_tail_jump_leaves_from_its_stub)
{
	cr_assert_eq(find("may_leave", (struct tt_site_needs){ .exits = true }), 0);
	cr_assert_eq(sites.exits.count, 2);
	cr_expect(!sites.exits.items[0].leaves && !sites.exits.items[0].shared);
	cr_expect(sites.exits.items[1].leaves && sites.exits.items[1].shared);
	cr_expect_str_eq(sites.exits.items[1].import, "getppid");
}

Test(binary_sites, an_entry_that_would_be_wrong_is_refused)
{
	struct tt_site_needs needs = { 0 };

	cr_expect_eq(find("locked", needs), -ENOTSUP);
	cr_expect(strstr(error.message, "cannot probe"), "%s", error.message);
	cr_expect_eq(find("ping", needs), -ENOTSUP);
	cr_expect_eq(find("restarts", needs), -ENOTSUP);
	cr_expect(strstr(error.message, "jumps back"), "%s", error.message);
	cr_expect_eq(tt_find_sites(fixture.binary, address_by_nm(PATH, "protected") + 1, &needs,
				   &sites, &error),
		     -ENOTSUP);
	cr_expect_eq(tt_find_sites(fixture.binary, 0, &needs, &sites, &error), -ENOTSUP);
}

Test(binary_sites, doubtful_code_gets_its_first_instruction_and_a_reason)
{
	static const struct {
		const char *name, *reason;
	} cases[] = {
		{ "undecodable", "cannot be decoded" },
		{ "overlaps", "middle of an instruction" },
		{ "falls_out", "past the end" },
		{ "returns_elsewhere", "frame on the stack" },
		{ "jumps_in_frame", "indirect jump" },
		{ "untracked", "cannot probe" },
		{ "unbounded", "neither unwind tables nor a size" },
	};

	for (size_t i = 0; i < TT_ARRAY_SIZE(cases); i++) {
		cr_assert_eq(find(cases[i].name, (struct tt_site_needs){ .exits = true }), 0);
		cr_expect_eq(sites.entry.offset, address_by_nm(PATH, cases[i].name));
		cr_expect_eq(sites.exits.count, 0, "%s", cases[i].name);
		cr_expect(strstr(sites.no_exits.message, cases[i].reason), "%s: %s", cases[i].name,
			  sites.no_exits.message);
	}
}

/* Counted from 1, struct pt_regs has rax, rsi and rdi as its words 11, 14 and 15. */
Test(binary_sites, a_jump_through_a_pointer_tells_where_that_is)
{
	struct tt_exit exit = only_exit("through_getter", true);
	struct tt_jump jump = exit.jump;

	expect_site(exit.site, "through_getter.exit", 0, false);
	cr_expect(jump.source.base == 11 && jump.source.loads && jump.source.offset == 24);
	cr_expect(jump.loads == 2 && jump.offsets[1] == 24 && !jump.data_size);
	cr_expect_eq(exit.site.offset + jump.root + jump.offsets[0],
		     address_by_nm(PATH, "the_table") + 16);

	jump = only_exit("through_object", true).jump;
	cr_expect(jump.data_size && jump.offsets[0] == 0x178);

	jump = only_exit("through_array", true).jump;
	cr_expect(jump.source.base == 15 && jump.source.index == 14 && jump.source.scale == 8);
	cr_expect(!jump.loads && !jump.data_size);

	jump = only_exit("through_thread", true).jump;
	cr_expect(!tt_jump_is_readable(&jump));
}
