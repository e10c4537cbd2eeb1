/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A runtime's file that a process has mapped is owed a scan that finds it, or a blind interval. */
#pragma once

#include "session/process/tracee.h"
#include "target/sideband.h"

/* Keeps @mapped if a runtime's pack wants the file, and no scan has seen to it. */
int tt_arrivals_add(const struct tt_tracer *tracer, struct tt_tracee *tracee,
		    const struct tt_mapped *mapped);

/* The time of the first that is kept, or 0. */
uint64_t tt_arrivals_since(const struct tt_tracee *tracee);

/* Reports those that no scan has found, and forgets all. */
int tt_arrivals_settle(struct tt_tracer *tracer, struct tt_tracee *tracee);
