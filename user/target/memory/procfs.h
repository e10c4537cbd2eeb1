/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The formats of /proc/PID/maps and /proc/PID/pagemap. A read of either takes the mmap lock. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

struct tt_maps_line {
	uint64_t start, end, offset, inode;
	dev_t device;
	bool readable, writable, executable, shared;
	char *name; /* inside the text, with any " (deleted)"; "" for none */
};

/* Cuts the newline off @text. False if it is no whole line. */
bool tt_maps_line_parse(char *text, struct tt_maps_line *line);

/* The bits of an entry of pagemap. */
#define TT_PAGE_PRESENT (UINT64_C(1) << 63)
#define TT_PAGE_SWAPPED (UINT64_C(1) << 62)
#define TT_PAGE_OF_FILE (UINT64_C(1) << 61)
#define TT_PAGE_GUARD (UINT64_C(1) << 58)
#define TT_PAGE_EXCLUSIVE (UINT64_C(1) << 56)
#define TT_PAGE_FRAME ((UINT64_C(1) << 55) - 1) /* 0 without CAP_SYS_ADMIN */

static inline bool tt_page_exists(uint64_t entry)
{
	return entry & (TT_PAGE_PRESENT | TT_PAGE_SWAPPED);
}

/* Returns a descriptor, or -1 with errno set. */
int tt_pagemap_open(pid_t tid);

/* Reads up to @count entries, from that of @address on. Returns how many: 0 if the process is gone.
 */
size_t tt_pagemap_read(int pagemap, uint64_t address, uint64_t *entries, size_t count);
