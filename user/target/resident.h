/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How much memory a process has. */
#pragma once

#include "target/process.h"

struct tt_resident {
	uint64_t bytes, anonymous_bytes;
	uint64_t mapped_bytes; /* private and writable, touched or not */
};

/* Fails for a process that has no memory left. */
int tt_resident_read(pid_t pid, struct tt_resident *memory);
