/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "symbols/python_walk.h"
#include "target/memory/peek.h"

#define PAGE ((size_t)4096)
#define PAGES 6

/* Of an entry of the pagemap. */
#define PRESENT (1ULL << 63)
#define EXCLUSIVE (1ULL << 56)

Test(peek, pages_that_were_never_touched_read_as_zeros_and_stay_out)
{
	char *shared =
		mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(getpid());
	char copy[PAGES * PAGE], expected[PAGES * PAGE] = { 0 };
	unsigned char in_memory[PAGES];

	madvise(shared, PAGES * PAGE, MADV_NOHUGEPAGE);
	for (size_t page = 0; page < 4; page += 1 + !page) {
		memset(shared + page * PAGE, 'a' + (int)page, PAGE);
		memset(expected + page * PAGE, 'a' + (int)page, PAGE);
	}
	memset(copy, '?', sizeof(copy));
	cr_assert_eq(tt_peek_resident(&peek, (uintptr_t)shared + 8, copy, 5 * PAGE), 4 * PAGE - 8);
	cr_expect_arr_eq(copy, expected + 8, 4 * PAGE - 8);
	cr_expect_eq(tt_peek_resident(&peek, (uintptr_t)shared + PAGE, copy, 8), 0);
	cr_expect_eq(tt_peek_resident(&peek, (uintptr_t)shared + 3 * PAGE - 4, copy, 8), 8);
	cr_assert_eq(mincore(shared, PAGES * PAGE, in_memory), 0);
	cr_expect_arr_eq(in_memory, ((unsigned char[PAGES]){ 1, 0, 1, 1, 0, 0 }), PAGES);
	munmap(shared, PAGES * PAGE);
}

Test(peek, a_missing_page_is_read_from_its_file_and_stays_out)
{
	tt_autoclose int file = memfd_create("file", 0);
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(getpid());
	char *all = mmap(NULL, 4 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char copy[4 * PAGE], expected[3 * PAGE] = { [0] = 'a', [PAGE] = 'B' };

	/* A page of the file, one that the process has changed, one of no file, and a gap. */
	cr_assert(pwrite(file, "a", 1, PAGE) == 1 && pwrite(file, "b", 1, 2 * PAGE) == 1);
	cr_assert_eq(
		mmap(all, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file, PAGE),
		all);
	all[PAGE] = 'B';
	mprotect(all + 3 * PAGE, PAGE, PROT_NONE);
	cr_assert_eq(tt_peek(&peek, (uintptr_t)all, copy, sizeof(copy)), sizeof(expected));
	cr_expect_arr_eq(copy, expected, sizeof(expected));
	for (size_t page = 0; page < 4; page++)
		cr_expect_eq(tt_peek_resident(&peek, (uintptr_t)all + page * PAGE, copy, 1),
			     page == 1);
	munmap(all, 4 * PAGE);
}

Test(peek, a_page_that_a_fork_has_shared_stays_shared)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pid_t child = (*page = 'a', fork());
	uint64_t entry = 0;
	struct tt_peek peek;
	char byte = 0;

	if (!child)
		_exit(pause());
	cr_assert_gt(child, 0);
	peek = tt_peek_open(child);
	cr_expect(tt_peek(&peek, (uintptr_t)page, &byte, 1) == 1 && byte == 'a');
	cr_expect_eq(pread(peek.pagemap, &entry, 8, (off_t)((uintptr_t)page / PAGE * 8)), 8);
	cr_expect_eq(entry & (PRESENT | EXCLUSIVE), PRESENT);
	tt_peek_close(&peek);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

Test(peek, a_python_walk_that_goes_astray_brings_in_no_page)
{
	void *shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct tt_code_store store = { .known = &(struct tt_map){ 0 } };
	struct tt_python python = { .runtime = (uintptr_t)shared };
	struct tt_python_sample sample = { 0 };
	unsigned char in_memory;

	cr_assert_eq(tt_python_walk(&python, getpid(), (uintptr_t)shared, &store, &sample), 0);
	cr_assert_eq(mincore(shared, PAGE, &in_memory), 0);
	cr_expect_eq(in_memory, 0);
	munmap(shared, PAGE);
}

Test(peek, without_a_pagemap_all_is_read)
{
	struct tt_peek peek = { .tid = getpid(), .pagemap = -1 };
	char copy[4];

	cr_assert_eq(tt_peek_resident(&peek, (uintptr_t) "abc", copy, sizeof(copy)), 4);
	cr_expect_str_eq(copy, "abc");
}
