/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/memory/page_set.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <sys/mman.h>

#include "target/memory/pages.h"

#define BITMAP_PAGES 4096

static uint64_t read_word(int fd, uint64_t index)
{
	uint64_t word;

	return pread(fd, &word, sizeof(word), (off_t)(index * sizeof(word))) > 0 ? word : 0;
}

/* All memory that has been read but never written is that one page. */
static uint64_t find_zero_frame(void)
{
	tt_autoclose int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	size_t size = getpagesize();
	void *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	uint64_t entry;

	if (page == MAP_FAILED)
		return 0;
	entry = read_word(pagemap, (uintptr_t)page / size);
	munmap(page, size);
	return entry & TT_PAGE_FRAME;
}

void tt_page_set_open(struct tt_page_set *set, bool may_see_frames)
{
	*set = (struct tt_page_set){ .flags = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC) };
	set->zero_frame = may_see_frames ? find_zero_frame() : 0;
}

void tt_page_set_empty(struct tt_page_set *set)
{
	tt_map_clear(&set->bitmaps);
	set->last_bitmap = NULL;
}

void tt_page_set_close(struct tt_page_set *set)
{
	tt_page_set_empty(set);
	tt_close(&set->flags);
}

bool tt_page_set_add(struct tt_page_set *set, uint64_t space, uint64_t number)
{
	uint64_t key = space * UINT64_C(0x9e3779b97f4a7c15) + number / BITMAP_PAGES;
	uint64_t bit = UINT64_C(1) << number % 64, *word;

	if (!set->last_bitmap || set->last_key != key)
		set->last_bitmap = tt_map_obtain(&set->bitmaps, key, BITMAP_PAGES / 8);
	set->last_key = key;
	set->failed |= !set->last_bitmap;
	word = set->last_bitmap ? &set->last_bitmap[number % BITMAP_PAGES / 64] : NULL;
	if (!word || *word & bit)
		return false;
	*word |= bit;
	return true;
}

bool tt_frame_is_zero(const struct tt_page_set *set, uint64_t frame)
{
	return read_word(set->flags, frame) >> KPF_ZERO_PAGE & 1;
}

bool tt_frame_is_hugetlb(const struct tt_page_set *set, uint64_t frame)
{
	return read_word(set->flags, frame) >> KPF_HUGE & 1;
}
