/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands between the ring and the trace, and turns the kernel's raw stacks into named frames. */
#pragma once

#include "session/stacks/keys.h"
#include "symbols/frame_roles.h"

struct tt_symbolizer {
	struct tt_frame_table frames;
	struct tt_python_cache python;
	struct tt_unwinder unwinder;
	struct tt_frame_roles *roles; /* made for the first sample */
	enum tt_ops ops;	      /* those that samples name */
	struct tt_capture *capture;   /* for tt_symbolizer_attach() */
	struct tt_stack_keys keys;
	struct tt_map pending; /* by thread: the raw stacks that wait for its next hit */
};

/* Takes the stacks out of the stream, and passes all else on to the sink of the frame table. */
struct tt_sink tt_symbolizer_sink(struct tt_symbolizer *symbolizer);

/* Takes hold of the code of a process. Returns 1, and fills in @python, if it has Python. */
int tt_symbolizer_learn(struct tt_symbolizer *symbolizer, uint32_t process, pid_t pid,
			const tt_mappings *mappings, struct tt_python *python);

/* The same, and tells the kernel where to find its Python frames. */
int tt_symbolizer_attach(struct tt_symbolizer *symbolizer, uint32_t process, pid_t pid,
			 const tt_mappings *mappings);

/* The part of that which tells the probes of the process's interpreter. */
int tt_symbolizer_attach_python(struct tt_symbolizer *symbolizer, uint32_t process, pid_t pid,
				const tt_mappings *mappings);

/* Makes notes of what the unwinder could not do since the last call. */
int tt_symbolizer_note_warnings(struct tt_symbolizer *symbolizer);

/* Puts the frames of @native on top of *@stack, which holds the Python ones. */
int tt_symbolizer_intern_native(struct tt_symbolizer *symbolizer,
				const struct tt_native_stack *native, uint32_t *stack);

void tt_symbolizer_clear(struct tt_symbolizer *symbolizer);
