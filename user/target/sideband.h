/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads the kernel's own log of the code that processes map, which perf calls sideband records.
 * Unlike /proc it tells of what is gone again, and unlike a probe on the linker it misses no
 * loader.
 */
#pragma once

#include <sys/types.h>

#include "base/vector.h"

struct tt_sideband {
	TT_VECTOR(struct tt_sideband_ring) rings; /* one for each CPU; none if perf is refused */
	int epoll;				  /* readable when a ring is filling */
	bool overflowed;
};

struct tt_mapped {
	pid_t pid;
	uint64_t time, inode;
	const char *file; /* without its folder */
};

typedef int (*tt_mapped_visitor)(void *context, const struct tt_mapped *mapped);

/* Where the kernel refuses, the log stays empty and is never complete. */
void tt_sideband_open(struct tt_sideband *sideband);

/* Visits what any process has mapped before @until, and tells whether that was all. */
int tt_sideband_read(struct tt_sideband *sideband, uint64_t until, tt_mapped_visitor visit,
		     void *context, bool *complete);

void tt_sideband_close(struct tt_sideband *sideband);
