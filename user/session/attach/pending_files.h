/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Remembers the runtimes' files that a process has mapped since its last scan. Each must be found
 * by a scan, or else be reported as a blind interval.
 */
#pragma once

#include <limits.h>

#include "session/attach/tracer.h"
#include "target/sideband.h"

/* It was mapped, once or more, since the last scan. */
struct tt_pending_file {
	uint64_t first, last;
	uint32_t fields;
	char file[NAME_MAX + 1];
};

/* Keeps @mapped if a runtime's pack wants the file, and no scan has seen to it. */
int tt_pending_files_add(const struct tt_tracer *tracer, struct tt_tracee *tracee,
			 const struct tt_mapped *mapped);

/* The time of the first that is kept, or 0. */
uint64_t tt_pending_files_since(const struct tt_tracee *tracee);

/* Reports those that no scan has found, and forgets all. */
int tt_pending_files_flush(struct tt_tracer *tracer, struct tt_tracee *tracee);
