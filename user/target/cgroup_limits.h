/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads how much memory is left, on the host and under the limits of cgroups. */
#pragma once

#include "target/controller.h"

#define TT_NO_LIMIT UINT64_MAX

/* Headroom is how much more memory can be had before somebody suffers. */
uint64_t tt_headroom_of_host(void);

/* Under the limits of the cgroup at @folder alone, not those above it. */
uint64_t tt_headroom_of_cgroup(const char *folder, bool legacy);

/* The least of the host and of all cgroups that hold @pid. */
uint64_t tt_headroom_of_process(pid_t pid);

/* The lowest hard limit of the cgroups that hold @pid; 0 if none is seen. */
uint64_t tt_headroom_limit(pid_t pid);
