/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/resident.h"

#include <stdio.h>

#include "base/files.h"

int tt_resident_read(pid_t pid, struct tt_resident *memory)
{
	enum {
		SIZE,
		RESIDENT,
		SHARED,
		TEXT,
		LIBRARIES,
		DATA,
		COUNT
	};
	uint64_t page = sysconf(_SC_PAGESIZE), bytes[COUNT];
	char path[64], text[160], *rest = text;

	snprintf(path, sizeof(path), "/proc/%d/statm", pid);
	if (!tt_read_start(path, text, sizeof(text)))
		return -ESRCH;
	for (size_t i = 0; i < COUNT; i++)
		bytes[i] = strtoull(rest, &rest, 10) * page;
	if (!bytes[SIZE])
		return -ESRCH;
	memory->bytes = bytes[RESIDENT];
	memory->anonymous_bytes = bytes[RESIDENT] - TT_MIN(bytes[RESIDENT], bytes[SHARED]);
	memory->mapped_bytes = bytes[DATA];
	return 0;
}
