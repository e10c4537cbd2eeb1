/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Links many sites of one file at once, with uprobe_multi. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* BPF_TRACE_UPROBE_MULTI, which the oldest supported headers lack. */
#define TT_UPROBE_MULTI 48

struct tt_uprobes {
	int file;
	pid_t pid;
	const uint64_t *offsets;
	const uint64_t *cookies;
	size_t count;
	const uint64_t *semaphores; /* offsets too, or 0; may be NULL */
};

/* One link for all the sites. Returns its descriptor, or a negative errno. */
int tt_uprobes_link(int program, const struct tt_uprobes *uprobes);
