/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Walks the pages that a process has, without stalling it. smaps holds the mmap lock for a whole
 * mapping, however large. A read of pagemap lets go of it after each 2 MiB.
 */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "base/common.h"
#include "target/memory/procfs.h"

#define TT_PAGE_BATCH 4096

/* For the thread that watches a walk. Any step may wait for the lock for ever. */
struct tt_walk_progress {
	atomic_ulong steps;
	atomic_bool cancelled;
};

struct tt_pages {
	int pagemap, memory;
	uint64_t size; /* of a page */
	struct tt_walk_progress *progress;
	bool can_scan;
	bool failed;		/* the address space is gone, or the walk was cancelled */
	uint64_t empty_entries; /* that were read for nothing */
	uint64_t start, count;	/* of the batch */
	uint64_t entries[TT_PAGE_BATCH];
};

/* Of the address space that @tid has now. @may_scan allows PAGEMAP_SCAN, of Linux 6.7. */
int tt_pages_open(pid_t tid, bool may_scan, struct tt_walk_progress *progress,
		  struct tt_pages **out);
void tt_pages_close(struct tt_pages **pages);

/* A part of a walk. */
struct tt_page_run {
	uint64_t address, end; /* the former moves */
	const uint64_t *entries;
	size_t count;
	bool gave_up; /* on a vast emptiness: nothing is known from @address on */
};

/* Moves @run to its next pages, the first of which is present or swapped. False at its end. */
bool tt_pages_next(struct tt_pages *pages, struct tt_page_run *run);

/* Reads within one page, if that is anonymous and present, so that no page is faulted in. */
bool tt_pages_peek(struct tt_pages *pages, uint64_t address, void *into, size_t size);

/* The same for the page of an ordinary file. */
bool tt_pages_peek_file(struct tt_pages *pages, uint64_t address, void *into, size_t size);

/* False once the process has exited or run another program. */
bool tt_pages_are_alive(struct tt_pages *pages);
