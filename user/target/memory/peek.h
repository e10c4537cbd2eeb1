/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads a process's memory from outside, and brings in no page that it has not touched. A plain
 * read would: that allocates shared and huge pages on the process's account, reads files, moves
 * managed memory off a GPU, and waits for a userfaultfd's handler.
 */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* For the reads of one moment. Where /proc refuses, they are plain reads. */
struct tt_peek {
	pid_t tid;
	int pagemap, memory;
	/* The mapping in which a page was last missing, and its file if it has one. */
	uint64_t start, end, offset;
	int file;
};

struct tt_peek tt_peek_open(pid_t tid);

/*
 * Takes the pages that are missing from their file, where they have one. Returns how many bytes
 * could be read, from the first on.
 */
size_t tt_peek(struct tt_peek *peek, uint64_t address, void *into, size_t size);

/*
 * The quicker way, for a stack or a guess: leaves zeros for the pages that are neither in memory
 * nor in swap. Returns the length up to the last byte that was read.
 */
size_t tt_peek_resident(struct tt_peek *peek, uint64_t address, void *into, size_t size);

void tt_peek_close(struct tt_peek *peek);

/* tt_peek(), for a single read. */
size_t tt_peek_once(pid_t tid, uint64_t address, void *into, size_t size);
