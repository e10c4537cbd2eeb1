/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns the readings of one thread, and the stacks that come with them, into items of a trace. */
#pragma once

#include "session/sampling/pipeline.h"
#include "trace/trace.h"

/* A stack that has been named. */
struct tt_place {
	uint32_t stack;
	uint32_t flags; /* enum tt_sample_flag */
	uint32_t turn;
	const char *op;
	bool in_sync, at_mutex;
};

/* All zeros is that of a thread that has had no reading. */
struct tt_thread_log {
	uint64_t sliced_until, sampled_until;
	struct tt_times sliced;
	uint64_t sleep_ns, sync_ns; /* of the samples of the slice in progress, or else the last */
	bool slice_has_sleep;

	/* The absence whose stack is known. */
	bool is_absent;
	uint64_t absence, since;
	struct tt_place place;
	struct tt_times told; /* of its times */
};

/* What goes with one reading. */
struct tt_log_entry {
	const struct tt_sink *sink;
	uint32_t process;
	const struct tt_record *record;
	struct tt_odds odds;
	uint64_t tick_ns;
	const struct tt_place *place; /* of the stack that came with it, or NULL */
	uint32_t holder;	      /* of the mutex that its absence waits for */
};

int tt_thread_log_put(struct tt_thread_log *log, const struct tt_log_entry *entry);
