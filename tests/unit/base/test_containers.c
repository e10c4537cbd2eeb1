/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <stdio.h>

#include "base/map.h"
#include "base/names.h"
#include "base/vector.h"

#define MANY 2000

static int compare_numbers(const void *left, const void *right)
{
	return TT_COMPARE(*(const int *)left, *(const int *)right);
}

Test(vector, grows_sorts_and_removes_in_order)
{
	TT_VECTOR(int) numbers = { 0 };
	int expected = 1;

	tt_vector_sort(&numbers, compare_numbers);
	for (int number = MANY; number >= 0; number--)
		cr_assert_eq(tt_vector_push(&numbers, number), 0);
	tt_vector_sort(&numbers, compare_numbers);
	tt_vector_remove(&numbers, 0);
	tt_vector_each(number, &numbers)
		expected += *number == expected;
	cr_expect_eq(expected, MANY + 1);
	cr_expect_eq(numbers.count, MANY);
	tt_vector_clear(&numbers);
	cr_expect_null(numbers.items);
}

Test(vector, new_items_are_zero)
{
	TT_VECTOR(uint64_t) numbers = { 0 };

	cr_assert_eq(tt_vector_push(&numbers, 5), 0);
	cr_assert_eq(tt_vector_push(&numbers, 6), 0);
	tt_vector_remove(&numbers, 1);
	cr_assert_eq(tt_vector_extend(&numbers, 9), 0);
	cr_expect_eq(numbers.count, 9);
	cr_expect_eq(numbers.items[1] | numbers.items[8], 0);
	cr_expect_eq(numbers.items[0], 5);
	tt_vector_clear(&numbers);
}

Test(map, values_start_as_zero_and_never_move)
{
	struct tt_map map = { 0 };
	uint64_t *first = tt_map_obtain(&map, 0, sizeof(*first));

	cr_expect_eq(*first, 0);
	for (uint64_t key = 1; key < MANY; key++)
		cr_assert_not_null(tt_map_obtain(&map, key << 40, sizeof(*first)));
	cr_expect_eq(tt_map_find(&map, 0), first);
	cr_expect_eq(tt_map_obtain(&map, 0, sizeof(*first)), first);
	cr_expect_null(tt_map_find(&map, 1));
	cr_expect_eq(tt_map_count(&map), MANY);
	tt_map_clear(&map);
	cr_expect_null(tt_map_oldest(&map));
}

Test(map, iterates_from_the_oldest_and_allows_removal)
{
	struct tt_map map = { 0 };
	uint64_t expected = MANY;

	for (uint64_t key = MANY; key; key--)
		cr_assert_not_null(tt_map_obtain(&map, key, 1));
	tt_map_each(char, value, &map) {
		cr_assert_eq(tt_map_key(value), expected--);
		tt_map_remove(&map, value);
	}
	cr_expect_eq(expected, 0);
	cr_expect_eq(tt_map_count(&map), 0);
}

Test(map, keeps_the_rest_and_their_order_when_some_are_removed)
{
	struct tt_map map = { 0 };
	uint64_t expected = 1;

	for (uint64_t key = 0; key <= MANY; key++)
		cr_assert_not_null(tt_map_obtain(&map, key * key, 1));
	for (uint64_t key = 0; key <= MANY; key += 2)
		tt_map_remove(&map, tt_map_find(&map, key * key));
	for (uint64_t key = 0; key <= MANY; key++)
		cr_assert_eq(!!tt_map_find(&map, key * key), key % 2);
	cr_assert_not_null(tt_map_obtain(&map, (MANY + 1) * (MANY + 1), 1));
	tt_map_each(char, value, &map) {
		cr_assert_eq(tt_map_key(value), expected * expected);
		expected += 2;
	}
	cr_expect_eq(expected, MANY + 3);
	tt_map_clear(&map);
}

Test(names, each_distinct_string_has_one_number)
{
	struct tt_names names = { 0 };
	const char *first;

	cr_expect_eq(tt_names_add(&names, "addmm", 3), 1);
	cr_expect_eq(tt_names_add(&names, "addmm", 5), 2);
	cr_expect_eq(tt_names_add(&names, "add", 3), 1);
	first = tt_names_text(&names, 1);
	for (int number = 3; number < MANY; number++) {
		char text[16];

		cr_assert_eq(tt_names_add(&names, text, sprintf(text, "%d", number)), number);
	}
	cr_expect_str_eq(first, "add");
	cr_expect_eq(tt_names_find(&names, "77", 2), 77);
	cr_expect_eq(tt_names_find(&names, "ad", 2), 0);
	cr_expect_str_empty(tt_names_text(&names, 0));
	cr_expect_str_empty(tt_names_text(&names, MANY));
	tt_names_clear(&names);
}

Test(map, a_new_key_evicts_the_oldest_at_the_limit)
{
	tt_cleanup(tt_map_clear) struct tt_map map = { 0 };

	for (uint64_t key = 1; key <= 2; key++)
		*(int *)tt_map_obtain_evicting(&map, key, sizeof(int), 2) = 7;
	cr_assert(!tt_map_lacks_room(&map, 1, 2) && tt_map_lacks_room(&map, 3, 2));
	cr_assert_eq(*(int *)tt_map_obtain_evicting(&map, 1, sizeof(int), 2), 7);
	cr_assert_eq(*(int *)tt_map_obtain_evicting(&map, 3, sizeof(int), 2), 0);
	cr_assert(!tt_map_find(&map, 1) && tt_map_find(&map, 2) && tt_map_count(&map) == 2);
}
