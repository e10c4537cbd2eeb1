/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns a sample of a thread into one stack, with its Python and native frames in call order. */
#pragma once

#include "session/stacks/symbolizer.h"

struct tt_merged {
	uint32_t stack; /* 0 for none */
	uint32_t roles; /* a bit for the enum tt_role of each frame */
	const char *op; /* the innermost, or ""; it lasts as long as the symboliser */
	/*
	 * It goes back to the start of its thread. Its Python frames may do that where the native
	 * ones end sooner, if those have reached the interpreter.
	 */
	bool whole;
};

/*
 * @native has been unwound from @snapshot, of @pid. @python may be NULL; the copies of its code
 * objects must be in the symboliser's cache.
 */
int tt_merge(struct tt_symbolizer *symbolizer, pid_t pid, const struct tt_snapshot *snapshot,
	     const struct tt_native_stack *native, const struct tt_python_sample *python,
	     struct tt_merged *merged);

/* The same, but it unwinds @snapshot itself. @process is the number by which @pid was learnt. */
int tt_merge_sample(struct tt_symbolizer *symbolizer, uint32_t process, pid_t pid,
		    const struct tt_snapshot *snapshot, const struct tt_python_sample *python,
		    struct tt_merged *merged);
