/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/memory/procfs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "target/process.h"

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE   NAME" */
bool tt_maps_line_parse(char *text, struct tt_maps_line *line)
{
	unsigned int major;
	char *at;

	line->start = strtoull(text, &at, 16);
	line->end = strtoull(at + !!*at, &at, 16);
	if (strlen(at) < strlen(" r-xp"))
		return false;
	line->readable = at[1] == 'r';
	line->writable = at[2] == 'w';
	line->executable = at[3] == 'x';
	line->shared = at[4] == 's';
	line->offset = strtoull(at + strlen(" r-xp"), &at, 16);
	major = strtoul(at, &at, 16);
	line->device = makedev(major, strtoul(at + !!*at, &at, 16));
	line->inode = strtoull(at, &at, 10);
	line->name = at + strspn(at, " ");
	line->name[strcspn(line->name, "\n")] = '\0';
	return true;
}

int tt_pagemap_open(pid_t tid)
{
	return open(tt_proc_path(tid, "pagemap").text, O_RDONLY | O_CLOEXEC);
}

size_t tt_pagemap_read(int pagemap, uint64_t address, uint64_t *entries, size_t count)
{
	ssize_t got = pread(pagemap, entries, count * sizeof(*entries),
			    (off_t)(address / getpagesize() * sizeof(*entries)));

	return got < 0 ? 0 : got / sizeof(*entries);
}
