/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/resident.h"

#include <limits.h>
#include <stdio.h>

#include "base/files.h"
#include "target/controller.h"

/* Version 1 spells "no limit" as a number near 2^63. */
#define UNLIMITED (UINT64_C(1) << 62)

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

uint64_t tt_resident_limit(pid_t pid)
{
	tt_cleanup(tt_controller_clear) struct tt_controller memory = { 0 };
	char path[PATH_MAX], text[32];
	uint64_t lowest = UNLIMITED;
	const char *file;

	if (!tt_controller_find(&memory, pid, "memory"))
		return 0;
	file = memory.legacy ? "memory.limit_in_bytes" : "memory.max";
	do {
		if (snprintf(path, sizeof(path), "%s/%s", memory.folder, file) < PATH_MAX &&
		    tt_read_start(path, text, sizeof(text)))
			lowest = TT_MIN(lowest, (uint64_t)strtoull(text, NULL, 10) ?: UNLIMITED);
	} while (tt_controller_ascend(&memory));
	return lowest < UNLIMITED ? lowest : 0;
}
