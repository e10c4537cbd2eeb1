/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns registers and a copy of a stack into frames. No file is parsed in this process. */
#pragma once

#include "packs/pack.h"
#include "symbols/images.h"

#define TT_MAX_NATIVE_FRAMES 64

/* All zeros is empty. */
struct tt_unwinder {
	struct tt_images images;
	struct tt_map processes;
};

struct tt_snapshot {
	uint64_t time;
	uint64_t instruction, stack_pointer;
	uint64_t frame_pointer; /* 0 if unknown */
	uint64_t start;		/* the address of the first of the bytes */
	const void *bytes;
	size_t size;
};

struct tt_native_frame {
	const struct tt_frame_source *source;
	bool own, interpreter;
};

/* Innermost first. */
struct tt_native_stack {
	struct tt_native_frame frames[TT_MAX_NATIVE_FRAMES];
	size_t count;
	bool whole; /* it goes back to the start of its thread */
};

/* Takes hold of the files that a process has mapped, under the caller's number for it. */
void tt_unwinder_learn(struct tt_unwinder *unwinder, const struct tt_catalog *catalog,
		       uint32_t process, pid_t pid, const tt_mappings *mappings);
void tt_unwinder_forget(struct tt_unwinder *unwinder, uint32_t process);

/* The stack ends at code of no file, such as generated code, or where the copy does. */
void tt_unwind(struct tt_unwinder *unwinder, uint32_t process, const struct tt_snapshot *snapshot,
	       struct tt_native_stack *stack);

void tt_unwinder_clear(struct tt_unwinder *unwinder);
