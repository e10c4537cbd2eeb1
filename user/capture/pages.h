/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sites in the order of the pages that their breakpoints make the kernel copy. */
#pragma once

#include "base/common.h"

struct tt_site_list;

struct tt_pages {
	uint64_t *offsets, *semaphores; /* by offset */
	size_t count;
};

int tt_pages_sort(const struct tt_site_list *sites, struct tt_pages *pages);

/* What the copies take in one process, with their page tables. */
uint64_t tt_pages_bytes(const struct tt_pages *pages);

/* The kernel frees a copy with its last breakpoint, but only if the file's own page is cached. */
void tt_pages_cache(const struct tt_pages *pages, int file);

void tt_pages_clear(struct tt_pages *pages);
