/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the stack of a thread that is blocked, without stopping it. */
#pragma once

#include "capture/inspector.h"
#include "session/stacks/merge.h"

/* A process whose files the unwinder has learnt. */
struct tt_blocked_process {
	uint32_t number;
	pid_t pid;
	const struct tt_python *python;	    /* NULL for none */
	struct tt_inspector_bpf *inspector; /* NULL for none */
	uint64_t retry_until;		    /* after that, a thread gets one try */
	bool with_preempted;		    /* one that waits for a CPU is read too */
	struct tt_map threads;		    /* see tt_thread_holding(); to be cleared */
};

/* Where a thread is, and for what it waits. */
struct tt_thread_place {
	struct tt_merged merged;
	pid_t holder; /* of the mutex that it waits for; 0 if unknown */
	bool holds_gil, for_gil;
	bool preempted;	      /* it does not sleep, but waits for a CPU */
	char system_call[32]; /* or "" */
};

/* All but the bytes of the stack. It borrows from @registers. */
struct tt_snapshot tt_snapshot_at(const struct tt_user_registers *registers);

bool tt_stack_takes_mutex(const struct tt_native_stack *native);

/* Fails with -EAGAIN if the thread keeps running, or is gone. */
int tt_blocked_read(struct tt_symbolizer *symbolizer, struct tt_blocked_process *process, pid_t tid,
		    struct tt_thread_place *place);

/* Fills in the stack of @item, and what follows from it. A thread that keeps running has none. */
int tt_blocked_stack(struct tt_symbolizer *symbolizer, struct tt_blocked_process *process,
		     pid_t tid, struct tt_thread_dump_item *item);
