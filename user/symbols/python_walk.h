/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the Python frames of a thread that no probe has stopped. */
#pragma once

#include <sys/types.h>

#include "symbols/python_code.h"

/* Innermost first. All zeros is empty. */
struct tt_python_stack {
	struct tt_walked_frame {
		struct tt_code code;
		int64_t instruction;
	} frames[TT_MAX_PYTHON_FRAMES];
	size_t count;
};

/*
 * The frames are sound only if the caller then finds that @thread has not run meanwhile. It clears
 * @stack, also after a failure.
 */
int tt_python_walk(const struct tt_python *python, pid_t thread, uint64_t thread_pointer,
		   struct tt_python_stack *stack);

void tt_python_stack_clear(struct tt_python_stack *stack);
