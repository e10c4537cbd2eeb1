/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stacks as a report has them, and the call site: the one frame of each that is shown. */
#pragma once

#include "base/common.h"
#include "packs/roles.h"

/* A file with code. */
struct tt_code_file {
	const char *path;
	const char *build_id; /* in hex; "" for none */
};

/* The outermost frame of a stack whose Python frames are too many. */
#define TT_CUT_FRAME "[outer frames cut]"

struct tt_frame {
	const char *function;
	const char *file; /* a source file or, with no line, a module */
	uint32_t line;
	bool python;
	bool own;	   /* the user's code, and not a runtime's, a package's or the system's */
	bool package;	   /* of an installed Python package, other than a runtime's */
	bool launcher;	   /* the user wrote it, but it only leads into a package */
	bool wrapper;	   /* in the stack of a heap block: it allocates on behalf of its caller */
	enum tt_role role; /* known only in sampled stacks */
	const struct tt_code_file *module; /* NULL for none */
	uint64_t address; /* the offset in that file at which the frame was first seen */
};

struct tt_stack {
	const struct tt_frame *frames; /* innermost first */
	size_t count;
};

/*
 * The innermost frame of the first kind that lies inside any launcher: the user's Python, a
 * package's, the user's native code, any Python, and what is outside libc, with a name if possible.
 * Wrappers are passed over. NULL only for an empty stack.
 */
const struct tt_frame *tt_stack_call_site(struct tt_stack stack);

struct tt_call_site_text {
	char text[256];
};

/* "model.py:12 (forward)", "serve (libapp.so)", or "". */
struct tt_call_site_text tt_frame_text(const struct tt_frame *frame);
#define tt_stack_text(stack) tt_frame_text(tt_stack_call_site(stack))

/* Orders stacks by their sites; 0 for the same line, by whatever path from one launcher. */
int tt_stack_compare_call_sites(struct tt_stack a, struct tt_stack b);
