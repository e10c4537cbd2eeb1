/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns registers and a copy of a stack into frames. No file is parsed in this process. */
#pragma once

#include "symbols/generated.h"
#include "symbols/regions.h"

#define TT_MAX_NATIVE_FRAMES 256
#define TT_GAP_FRAME "[frames may be missing]"

/* All zeros is empty. */
struct tt_unwinder {
	struct tt_images images;
	struct tt_generated generated;
	struct tt_map processes;
	struct tt_ration ration; /* for reading their mappings again */
};

struct tt_snapshot {
	uint64_t time;
	uint64_t instruction, stack_pointer;
	uint64_t frame_pointer; /* 0 if unknown */
	const uint64_t
		*registers; /* the words of struct pt_regs, or NULL if only those three are known */
	uint64_t start;	    /* the address of the first of the bytes */
	const void *bytes;
	size_t size;
	bool in_call; /* the instruction is one that a call will return to */
	struct tt_quiet_span mapped;
	unsigned int runtime_calls; /* unless 0: it ends at so many frames of runtimes' libraries */
};

/* What it points to is valid until the next call of the unwinder. */
struct tt_native_frame {
	const struct tt_frame_source *source;
	const struct tt_module
		*module;    /* NULL for generated code, a gap, and a function that left by a jump */
	const char *symbol; /* as the file spells it; "" if it has none, or was inlined */
	uint64_t offset;    /* in the file: of the instruction, or of the last byte of the call */
	uint64_t
		function_offset; /* where its function starts; 0 if unknown, or if it was inlined */
	/*
	 * The part of the stack that holds its variables. A function that was inlined has that of
	 * the one around it. The end is UINT64_MAX if the caller was not found.
	 */
	uint64_t stack_start, stack_end;
	uint64_t address; /* in the process: the one that the offset stands for */
	/* What leads to its caller. NULL for generated code, and where that is in doubt. */
	const struct tt_unwind_rule *rule;
	bool own, interpreter, runtime;
	bool executable; /* of the main program */
};

/* Innermost first. */
struct tt_native_stack {
	struct tt_native_frame frames[TT_MAX_NATIVE_FRAMES];
	size_t count;
	bool whole;  /* it goes back to the start of its thread */
	bool enough; /* it ends where the snapshot asks, by a rule that has not been tried */
};

/* Takes hold of the files that a process has mapped, under the caller's number for it. */
void tt_unwinder_learn(struct tt_unwinder *unwinder, const struct tt_catalog *catalog,
		       uint32_t process, pid_t pid, const tt_mappings *mappings);
void tt_unwinder_forget(struct tt_unwinder *unwinder, uint32_t process);

/*
 * The stack ends where the copy does, or where a caller cannot be found for certain. If it meets
 * code that was mapped since the process was learnt, it learns that by itself.
 */
void tt_unwind(struct tt_unwinder *unwinder, uint32_t process, const struct tt_snapshot *snapshot,
	       struct tt_native_stack *stack);

/* Gives the frames at @addresses, as far as they are sure. @moment needs no registers or bytes. */
void tt_name_addresses(struct tt_unwinder *unwinder, uint32_t process,
		       const struct tt_snapshot *moment, const uint64_t *addresses, size_t count,
		       struct tt_native_stack *stack);

/* Reads the mappings of @process again, unless that has been done since @time. NULL if unknown. */
const struct tt_regions *tt_unwinder_refresh(struct tt_unwinder *unwinder, uint32_t process,
					     uint64_t time);

void tt_unwinder_clear(struct tt_unwinder *unwinder);
