/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the kernel where each process has its interpreter, and names the frames that it finds. */
#pragma once

#include "base/map.h"
#include "base/names.h"
#include "symbols/walk.h"
#include "target/mappings.h"

struct tt_tracer;
struct tt_tracee;

struct tt_pythons {
	struct tt_names files;	    /* those that have been examined */
	struct tt_map interpreters; /* by the number of the file */
	struct tt_map codes;	    /* by key */
	size_t code_bytes;
	struct tt_map stacks; /* by a hash of the raw frames: the number of the stack */
};

/* Returns 1 if it has an interpreter. One that cannot be read is a note, not an error. */
int tt_pythons_find(struct tt_tracer *tracer, const struct tt_tracee *tracee,
		    const tt_mappings *mappings, struct tt_python *python);

/* With stacks, tells the kernel what that finds. */
int tt_pythons_scan(struct tt_tracer *tracer, const struct tt_tracee *tracee,
		    const tt_mappings *mappings);

int tt_pythons_put_code(struct tt_tracer *tracer, const struct tt_record *record);

/* Makes a stack of a TT_RECORD_PYTHON_STACK. */
int tt_pythons_intern(struct tt_tracer *tracer, const struct tt_record *record, uint32_t *stack);

int tt_pythons_intern_walked(struct tt_tracer *tracer, const struct tt_python_stack *walked,
			     uint32_t *stack);

void tt_pythons_clear(struct tt_pythons *pythons);
