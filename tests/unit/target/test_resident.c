/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <sys/mman.h>

#include "target/resident.h"

#define PAGE ((size_t)4096)
#define PAGES 6

Test(resident, pages_that_were_never_touched_read_as_zeros_and_stay_out)
{
	char *shared =
		mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	tt_autoclose int pagemap = tt_pagemap_open(getpid());
	char copy[PAGES * PAGE], expected[PAGES * PAGE] = { 0 };
	unsigned char in_memory[PAGES];

	madvise(shared, PAGES * PAGE, MADV_NOHUGEPAGE);
	for (size_t page = 0; page < 4; page += 1 + !page) {
		memset(shared + page * PAGE, 'a' + (int)page, PAGE);
		memset(expected + page * PAGE, 'a' + (int)page, PAGE);
	}
	memset(copy, '?', sizeof(copy));
	cr_assert_eq(tt_resident_read(getpid(), pagemap, (uintptr_t)shared + 8, copy, 5 * PAGE),
		     4 * PAGE - 8);
	cr_expect_arr_eq(copy, expected + 8, 4 * PAGE - 8);
	cr_expect_eq(tt_resident_read(getpid(), pagemap, (uintptr_t)shared + PAGE, copy, 8), 0);
	cr_expect_eq(tt_resident_read(getpid(), pagemap, (uintptr_t)shared + 3 * PAGE - 4, copy, 8),
		     8);
	cr_assert_eq(mincore(shared, PAGES * PAGE, in_memory), 0);
	cr_expect_arr_eq(in_memory, ((unsigned char[PAGES]){ 1, 0, 1, 1, 0, 0 }), PAGES);
	munmap(shared, PAGES * PAGE);
}

Test(resident, without_a_pagemap_all_is_read)
{
	char copy[4];

	cr_assert_eq(tt_resident_read(getpid(), -1, (uintptr_t) "abc", copy, sizeof(copy)), 4);
	cr_expect_str_eq(copy, "abc");
}
