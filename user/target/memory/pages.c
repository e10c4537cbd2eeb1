/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/memory/pages.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "target/process.h"

#define TABLE_ENTRIES 512

/* A scan keeps the lock throughout, and may cross page tables that are empty but still there. */
#define LONGEST_SCAN (UINT64_C(256) << 20)

/* Without scans, a terabyte of nothing takes a second to read. These count pages. */
#define VAST (UINT64_C(1) << 22)
#define MOST_EMPTY_OF_VAST (UINT64_C(1) << 16)
#define MOST_EMPTY_IN_ALL (UINT64_C(1) << 26)

/* The headers of Linux 6.1 lack these. */
struct scan_region {
	uint64_t start, end, categories;
};

struct scan_request {
	uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
	uint64_t inverted, all_of, any_of, returned;
};

#define SCAN _IOWR('f', 16, struct scan_request)
#define SCAN_PRESENT_OR_SWAPPED (TT_BIT(3) | TT_BIT(4))

int tt_pages_open(pid_t tid, bool may_scan, struct tt_walk_progress *progress,
		  struct tt_pages **out)
{
	tt_autoclose int pagemap = tt_pagemap_open(tid);

	if (pagemap < 0)
		return -errno;
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	(*out)->pagemap = TT_TAKE_FD(pagemap);
	/* process_vm_readv() pins a page, for which one that is shared since a fork is copied. */
	(*out)->memory = open(tt_proc_path(tid, "mem").text, O_RDONLY | O_CLOEXEC);
	(*out)->size = getpagesize();
	(*out)->progress = progress;
	(*out)->can_scan = may_scan;
	return 0;
}

void tt_pages_close(struct tt_pages **pages)
{
	if (*pages) {
		tt_close(&(*pages)->pagemap);
		tt_close(&(*pages)->memory);
	}
	tt_free(pages);
}

static bool step(struct tt_pages *pages)
{
	atomic_fetch_add_explicit(&pages->progress->steps, 1, memory_order_relaxed);
	pages->failed |= atomic_load(&pages->progress->cancelled);
	return !pages->failed;
}

static bool holds(const struct tt_pages *pages, uint64_t address)
{
	return address >= pages->start && address - pages->start < pages->count * pages->size;
}

/* To the end of a page table, so that small neighbours share a read. */
static bool load(struct tt_pages *pages, uint64_t address, uint64_t end)
{
	uint64_t first = address / pages->size, last = (end - 1) / pages->size;
	uint64_t count = TT_MIN((last | (TABLE_ENTRIES - 1)) + 1 - first,
				TT_PAGE_BATCH - first % TABLE_ENTRIES);

	if (holds(pages, address))
		return true;
	if (!step(pages))
		return false;
	pages->start = first * pages->size;
	pages->count = tt_pagemap_read(pages->pagemap, address, pages->entries, count);
	pages->failed |= !pages->count;
	return pages->count;
}

/* The first address from @address on at which there may be a page. */
static uint64_t scan(struct tt_pages *pages, uint64_t address, uint64_t end)
{
	while (address < end && pages->can_scan && step(pages)) {
		struct scan_region found;
		struct scan_request request = {
			.size = sizeof(request),
			.start = address,
			.end = TT_MIN(end, address + LONGEST_SCAN),
			.regions = (uintptr_t)&found,
			.region_count = 1,
			.max_pages = 1,
			.any_of = SCAN_PRESENT_OR_SWAPPED,
		};
		int count = ioctl(pages->pagemap, SCAN, &request);

		if (count > 0)
			return found.start;
		pages->can_scan = !count;
		address = count ? address : request.end;
	}
	return address;
}

static bool is_hopeless(const struct tt_pages *pages, uint64_t empty, uint64_t left)
{
	if (pages->empty_entries > MOST_EMPTY_IN_ALL)
		return left > TT_PAGE_BATCH;
	return empty > MOST_EMPTY_OF_VAST && left > VAST;
}

bool tt_pages_next(struct tt_pages *pages, struct tt_page_run *run)
{
	uint64_t empty = 0;

	run->address += run->count * pages->size;
	run->count = 0;
	while (run->address < run->end && load(pages, run->address, run->end)) {
		size_t first = (run->address - pages->start) / pages->size, at = first;
		size_t end = TT_MIN(pages->count, (run->end - pages->start) / pages->size);

		while (at < end && !tt_page_exists(pages->entries[at]))
			at++;
		run->address += (at - first) * pages->size;
		if (at < end) {
			run->entries = &pages->entries[at];
			run->count = end - at;
			return true;
		}
		empty += end - first;
		pages->empty_entries += end - first;
		run->address = scan(pages, run->address, run->end);
		run->gave_up = !pages->can_scan &&
			       is_hopeless(pages, empty, (run->end - run->address) / pages->size);
		if (run->gave_up)
			break;
	}
	return false;
}

static bool peek(struct tt_pages *pages, uint64_t address, void *into, size_t size, uint64_t origin)
{
	uint64_t entry = 0;

	if (pages->memory < 0 || !step(pages))
		return false;
	if (holds(pages, address))
		entry = pages->entries[(address - pages->start) / pages->size];
	else if (!tt_pagemap_read(pages->pagemap, address, &entry, 1))
		return false;
	return entry & TT_PAGE_PRESENT && (entry & TT_PAGE_OF_FILE) == origin &&
	       pread(pages->memory, into, size, (off_t)address) == (ssize_t)size;
}

bool tt_pages_peek(struct tt_pages *pages, uint64_t address, void *into, size_t size)
{
	return peek(pages, address, into, size, 0);
}

bool tt_pages_peek_file(struct tt_pages *pages, uint64_t address, void *into, size_t size)
{
	return peek(pages, address, into, size, TT_PAGE_OF_FILE);
}

bool tt_pages_are_alive(struct tt_pages *pages)
{
	uint64_t entry;

	return step(pages) && tt_pagemap_read(pages->pagemap, 0, &entry, 1);
}
