/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The dispatcher is made up in this very process. */
#include <criterion/criterion.h>

#include "target/dispatch.h"

#define SLOTS 20

/* As glibc lays a block out, with a neighbour behind it. */
struct block {
	uint64_t size;
	const void *words[3];
	const void *neighbour;
};

static const void *tables[3][SLOTS];
static const void *objects[] = { tables[0], tables[1], tables[2] };

static tt_addresses find(const void *variable, size_t slots)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	struct tt_dispatcher dispatcher = { getpid(), &mappings, (uintptr_t)&variable,
					    .data_size = sizeof(variable) };
	tt_addresses found = { 0 };

	for (size_t i = 0; i < slots; i++) {
		tables[0][i] = tables[1][i] = tables[2][i] = (const void *)find;
		tt_vector_push(&dispatcher.slots, i * sizeof(void *));
	}
	cr_assert_eq(tt_mappings_read(getpid(), &mappings, NULL), 0);
	cr_assert_eq(tt_dispatcher_find_tables(&dispatcher, &found), 0);
	tt_vector_clear(&dispatcher.slots);
	return found;
}

Test(dispatch, follows_a_list_of_plug_ins_and_leaves_its_neighbours)
{
	static struct block first, second;
	tt_addresses found;

	second = (struct block){ 33, { &objects[1], first.words }, &objects[2] };
	first = (struct block){ 33, { "name", &objects[0], second.words }, &objects[2] };
	found = find(first.words, SLOTS);
	cr_assert_eq(found.count, 2);
	cr_expect(found.items[0] == (uintptr_t)tables[0] && found.items[1] == (uintptr_t)tables[1]);
	tt_vector_clear(&found);
}

Test(dispatch, a_few_virtual_functions_are_no_table)
{
	cr_expect_eq(find(&objects[0], 4).count, 0);
}

/* Every library has one, __dso_handle. */
Test(dispatch, a_pointer_to_itself_before_a_table_is_no_object)
{
	static const void *variables[1 + SLOTS] = { variables };

	for (size_t i = 1; i <= SLOTS; i++)
		variables[i] = (const void *)find;
	cr_expect_eq(find(variables, SLOTS).count, 0);
}

Test(dispatch, a_wild_pointer_is_passed_over)
{
	cr_expect_eq(find((const void *)0x7654321000, SLOTS).count, 0);
}
