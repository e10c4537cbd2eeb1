/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the stack of a thread that is blocked, without stopping it. */
#pragma once

#include "capture/inspector.h"
#include "session/stacks/symbolizer.h"

/* A process whose files the unwinder has learnt. */
struct tt_blocked_process {
	uint32_t number;
	pid_t pid;
	const struct tt_python *python;	    /* NULL for none */
	struct tt_inspector_bpf *inspector; /* NULL for none */
	uint64_t retry_until;		    /* after that, a thread gets one try */
	struct tt_map threads;		    /* see tt_thread_holding(); to be cleared */
};

/* Fills in the stack of @item, and what follows from it. A thread that keeps running has none. */
int tt_blocked_stack(struct tt_symbolizer *symbolizer, struct tt_blocked_process *process,
		     pid_t tid, struct tt_thread_dump_item *item);
