/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where every thread of some processes stood, at the moment that each was read. */
#pragma once

#include "model/report.h"

#define TT_MAX_DUMPED_THREADS 16384

/* After the states of enum tt_time_state, which a thread can spend time in. */
enum {
	TT_DUMP_STOPPED = TT_STATE_COUNT,
	TT_DUMP_EXITED,
};

struct tt_dumped_thread {
	uint32_t tid;
	uint32_t state;
	uint32_t holder; /* of the mutex that it waits for; 0 if unknown */
	const char *name, *op, *system_call, *channel;
	bool holds_gil, whole;
	struct tt_stack stack;
};

struct tt_dumped_process {
	uint32_t pid;
	uint32_t python_minor; /* 0 if it has no interpreter that can be read */
	const char *name;
	TT_VECTOR(struct tt_dumped_thread) threads;
};

/* All zeros is empty. */
struct tt_dump {
	TT_VECTOR(struct tt_dumped_process) processes;
	struct tt_report *report; /* holds the texts, the frames and the stack_notes */
};

const char *tt_dump_state_name(uint32_t state);

void tt_dump_clear(struct tt_dump *dump);
