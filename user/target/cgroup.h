/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists the processes of a cgroup, and tells which container a process is in. */
#pragma once

#include "target/process.h"

/* A cgroup of version 2, with all below it. All zeros is none. */
struct tt_cgroup {
	uint64_t id; /* the kernel's */
	int folder;
};

/* @path is a folder, or is taken from the root of the hierarchy, as in /proc/PID/cgroup. */
int tt_cgroup_open(struct tt_cgroup *cgroup, const char *path, struct tt_error *error);

/* Appends its processes, other than this one. One of an outer pid namespace appears as 0. */
int tt_cgroup_list(const struct tt_cgroup *cgroup, tt_pids *pids);

bool tt_cgroup_exists(const struct tt_cgroup *cgroup);

void tt_cgroup_close(struct tt_cgroup *cgroup);

#define TT_CONTAINER_ID_LENGTH 64

struct tt_container {
	char id[TT_CONTAINER_ID_LENGTH + 1]; /* empty for none */
};

/* Docker, containerd, CRI-O and Podman all name a container's cgroup after its id. */
struct tt_container tt_container_of(pid_t pid);
