/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "base/map.h"
#include "base/names.h"
#include "trace/trace.h"

struct tt_tracer;

/* Stands between the ring and the trace, and turns the kernel's raw stacks into frames. */
struct tt_stacker {
	struct tt_tracer *tracer;
	struct tt_names texts;	/* of frames */
	struct tt_names frames; /* the tree: a frame's number is that of its key here */
	struct tt_names notes;
	struct tt_map pending; /* by thread: the raw stacks that wait for its next hit */
};

struct tt_named_frame {
	const char *function, *file;
	uint32_t line;
	uint32_t flags; /* enum tt_frame_flag */
};

/* Passes everything else on to the tracer's sink. */
struct tt_sink tt_stacker_sink(struct tt_stacker *stacker);

/*
 * Puts @frames, innermost first, on top of *@stack (0 for none), and tells the trace of those that
 * are new. Once there are too many, a stack that is new becomes 0.
 */
int tt_stacker_intern(struct tt_stacker *stacker, const struct tt_named_frame *frames, size_t count,
		      uint32_t *stack);

/* Tells the user and the trace of something that limits the stacks, once for each text. */
int tt_stacker_note(struct tt_stacker *stacker, const char *text);

void tt_stacker_clear(struct tt_stacker *stacker);
