/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/resident.h"

#include <fcntl.h>
#include <string.h>

#include "target/process.h"
#include "target/thread.h"

#define MAX_PAGES 64

static bool is_there(uint64_t entry)
{
	return entry >> 62; /* present or swapped */
}

int tt_pagemap_open(pid_t tid)
{
	return open(tt_proc_path(tid, "pagemap").text, O_RDONLY | O_CLOEXEC);
}

size_t tt_resident_read(pid_t tid, int pagemap, uint64_t address, void *into, size_t size)
{
	size_t page = getpagesize(), skipped = address % page, done = 0;
	size_t wanted = TT_MIN((skipped + size + page - 1) / page, (size_t)MAX_PAGES), count;
	uint64_t entries[MAX_PAGES];
	ssize_t got = pread(pagemap, entries, wanted * sizeof(*entries),
			    (off_t)(address / page * sizeof(*entries)));

	/* The pagemap is also empty if the process is gone, which the read then tells. */
	if (got <= 0)
		return tt_thread_read_memory(tid, address, into, size);
	count = got / sizeof(*entries);
	for (size_t first = 0, end; first < count; first = end + 1) {
		size_t from = first ? first * page - skipped : 0, length, copied;

		for (end = first; end < count && is_there(entries[end]);)
			end++;
		if (end == first)
			continue;
		length = TT_MIN(end * page - skipped, size) - from;
		memset((char *)into + done, 0, from - done);
		copied = tt_thread_read_memory(tid, address + from, (char *)into + from, length);
		if (copied)
			done = from + copied;
		if (copied < length)
			break;
	}
	return done;
}
