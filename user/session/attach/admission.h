/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Decides which processes go without which probes when memory is short, or when they are too many
 * for the kernel. probe_memory.h counts the memory.
 */
#pragma once

#include "session/attach/tracer.h"

/* Before @sites are added to @tracee. If they do not fit, it is denied their kind. */
int tt_admission_request(struct tt_tracer *tracer, struct tt_tracee *tracee,
			 const struct tt_site_list *sites);

/* Around the first scans of many processes, so that ops get only what the rest leaves. */
void tt_admission_defer_ops(struct tt_tracer *tracer);
int tt_admission_grant_ops(struct tt_tracer *tracer, struct tt_error *error);

/* Takes probes out as memory gets short, and puts them back. With the ring drained. */
int tt_admission_check(struct tt_tracer *tracer, struct tt_error *error);

/* How long the next check can wait. */
uint64_t tt_admission_timeout(const struct tt_tracer *tracer);
