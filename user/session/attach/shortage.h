/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Decides which processes go without which probes when memory is short, or when they are too many
 * for the kernel. room.h counts the memory.
 */
#pragma once

#include "session/process/tracee.h"

/* Before @sites are added to @tracee. If they do not fit, it is left short of their kind. */
int tt_shortage_admit(struct tt_tracer *tracer, struct tt_tracee *tracee,
		      const struct tt_site_list *sites);

/* Around the first scans of many processes, so that ops get only what the rest leaves. */
void tt_shortage_defer_ops(struct tt_tracer *tracer);
int tt_shortage_grant_ops(struct tt_tracer *tracer);

/* Takes probes out as memory gets short, and puts them back. With the ring drained. */
int tt_shortage_look(struct tt_tracer *tracer);

/* How long the next look can wait. */
uint64_t tt_shortage_patience(const struct tt_tracer *tracer);
