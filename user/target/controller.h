/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds where a cgroup controller, of either version, keeps its files for a process. */
#pragma once

#include "target/process.h"

/* Starts as all zeros, and serves one controller. */
struct tt_controller {
	char *group;	     /* as /proc/PID/cgroup had it */
	char *folder;	     /* NULL if no mount shows it */
	size_t mount_length; /* of the mount point, with which @folder begins */
	bool legacy;	     /* version 1 */
};

/* False if there is no folder. The mounts are read again only when the process has moved. */
bool tt_controller_find(struct tt_controller *controller, pid_t pid, const char *name);

/* Makes @folder that of the cgroup above. False at the top of the mount. */
bool tt_controller_ascend(struct tt_controller *controller);

void tt_controller_clear(struct tt_controller *controller);

/* As tt_read_start(), for a @file of the cgroup at @folder. */
bool tt_controller_read(const char *folder, const char *file, char *text, size_t size);

/* The figure that follows @label in the @text of such a file; 0 if it is not there. */
uint64_t tt_number_after(const char *text, const char *label);
