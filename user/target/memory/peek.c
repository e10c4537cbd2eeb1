/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/memory/peek.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/files.h"
#include "target/memory/mmap_lock.h"
#include "target/memory/procfs.h"
#include "target/process.h"

#define MAX_PAGES 64

/* Null pointers are common, and not worth a search of the mappings. */
#define LOWEST_ADDRESS (64 << 10)

struct tt_peek tt_peek_open(pid_t tid)
{
	/* There is no such thread, so each read fails as if the process were gone. */
	if (tt_mmap_lock_was_stuck(tid))
		tid = -1;
	return (struct tt_peek){
		.tid = tid,
		.pagemap = tt_pagemap_open(tid),
		.memory = open(tt_proc_path(tid, "mem").text, O_RDONLY | O_CLOEXEC),
		.file = -1,
	};
}

void tt_peek_close(struct tt_peek *peek)
{
	tt_close(&peek->pagemap);
	tt_close(&peek->memory);
	tt_close(&peek->file);
}

enum pages {
	MISSING,
	THERE,
	UNKNOWN
};

/* How many of the bytes lie in pages that are all there, or all missing. */
static size_t next_run(const struct tt_peek *peek, uint64_t address, size_t size, enum pages *run)
{
	size_t page = getpagesize(), skipped = address % page, count = 1;
	size_t wanted = TT_MIN((skipped + size + page - 1) / page, (size_t)MAX_PAGES);
	uint64_t entries[MAX_PAGES];
	size_t got = tt_pagemap_read(peek->pagemap, address, entries, wanted);

	/* The pagemap is also empty if the process is gone, which the read then tells. */
	*run = !got ? UNKNOWN : tt_page_exists(*entries) ? THERE : MISSING;
	if (!got)
		return size;
	while (count < got && tt_page_exists(entries[count]) == tt_page_exists(*entries))
		count++;
	return TT_MIN(count * page - skipped, size);
}

/*
 * process_vm_readv() gives a forked process its own copy of each page that it shared. But only that
 * call refuses the memory of a device, which a pagemap shows as missing.
 */
static size_t read_run(const struct tt_peek *peek, enum pages run, uint64_t address, void *into,
		       size_t size)
{
	struct iovec local = { into, size }, remote = { (void *)address, size };
	ssize_t done = run == THERE && peek->memory >= 0
			       ? pread(peek->memory, into, size, (off_t)address)
			       : process_vm_readv(peek->tid, &local, 1, &remote, 1, 0);

	return done < 0 ? 0 : done;
}

/* Merely to open a device may have effects. */
static int open_regular_file(const struct tt_peek *peek)
{
	struct tt_proc_path path =
		tt_proc_path(peek->tid, "map_files/%" PRIx64 "-%" PRIx64, peek->start, peek->end);
	tt_autoclose int place = open(path.text, O_PATH | O_CLOEXEC);
	struct stat status;

	if (place < 0 || fstat(place, &status) || !S_ISREG(status.st_mode))
		return -1;
	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", place);
	return open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* False if none can be read there. */
static bool find_mapping(struct tt_peek *peek, uint64_t address)
{
	tt_autofclose FILE *maps = fopen(tt_proc_path(peek->tid, "maps").text, "re");
	tt_autofree char *text = NULL;
	struct tt_maps_line line;
	bool found = false;
	size_t size = 0;

	tt_close(&peek->file);
	while (!found && maps && getline(&text, &size, maps) > 0)
		found = tt_maps_line_parse(text, &line) && address < line.end;
	if (found && address >= line.start && line.readable) {
		peek->start = line.start;
		peek->end = line.end;
		peek->offset = line.offset;
		if (!line.inode)
			return true;
		peek->file = open_regular_file(peek);
	}
	if (peek->file < 0)
		peek->start = peek->end = 0;
	return peek->file >= 0;
}

/* A page that a process has not touched holds what its file does, or else zeros. */
static size_t read_missing(struct tt_peek *peek, uint64_t address, void *into, size_t size)
{
	ssize_t done;

	if (address < LOWEST_ADDRESS ||
	    (address - peek->start >= peek->end - peek->start && !find_mapping(peek, address)))
		return 0;
	size = TT_MIN(size, peek->end - address);
	memset(into, 0, size);
	done = peek->file < 0 ? 0
			      : pread(peek->file, into, size,
				      (off_t)(peek->offset + address - peek->start));
	return done < 0 ? 0 : size;
}

size_t tt_peek(struct tt_peek *peek, uint64_t address, void *into, size_t size)
{
	size_t done = 0;

	for (size_t copied = 1; copied && done < size; done += copied) {
		enum pages run;
		size_t length = next_run(peek, address + done, size - done, &run);
		char *rest = (char *)into + done;

		copied = run == MISSING ? read_missing(peek, address + done, rest, length)
					: read_run(peek, run, address + done, rest, length);
	}
	return done;
}

size_t tt_peek_resident(struct tt_peek *peek, uint64_t address, void *into, size_t size)
{
	size_t done = 0;

	for (size_t from = 0, length, copied; from < size; from += length) {
		enum pages run;

		length = next_run(peek, address + from, size - from, &run);
		if (run == MISSING)
			continue;
		memset((char *)into + done, 0, from - done);
		copied = read_run(peek, run, address + from, (char *)into + from, length);
		if (copied)
			done = from + copied;
		if (copied < length)
			break;
	}
	return done;
}

size_t tt_peek_once(pid_t tid, uint64_t address, void *into, size_t size)
{
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(tid);

	return tt_peek(&peek, address, into, size);
}
