/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads how much memory is left, on the host and under the limits of cgroups. */
#pragma once

#include "base/map.h"
#include "target/controller.h"

#define TT_NO_LIMIT UINT64_MAX

/* Headroom is how much more memory can be had before somebody suffers. */
uint64_t tt_headroom_of_host(void);

/* Under the limits of the cgroup at @folder alone, not those above it. */
uint64_t tt_headroom_of_cgroup(const char *folder, bool legacy);

/* The least of the host and of all cgroups that hold @pid. */
uint64_t tt_headroom_of_process(pid_t pid);

/* What a process will run into first. */
struct tt_memory_bound {
	/* The cgroup with the least headroom, its lowest limit and its use; or all 0. */
	uint64_t cgroup, limit_bytes, used_bytes;
	uint64_t headroom_bytes; /* may be TT_NO_LIMIT, if nothing can be read */
	bool host_binds;	 /* that is the host's, which has still less */
};

/* Lets the processes of one moment share the reading. Starts as zeros; clear its map. */
struct tt_memory_bounds {
	struct tt_map by_cgroup;
};

/* @memory starts as zeros, and is kept for the next call on @pid. */
struct tt_memory_bound tt_memory_bound_of(pid_t pid, struct tt_controller *memory,
					  struct tt_memory_bounds *known);

/* The lowest hard limit of the cgroups that hold @pid; 0 if none is seen. */
uint64_t tt_headroom_limit(pid_t pid);
