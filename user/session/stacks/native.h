/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Native stacks, as frames of the trace. */
#pragma once

#include "session/process/tracee.h"

/* Puts the frames on top of *@stack, which holds the Python ones. */
int tt_native_intern(struct tt_tracer *tracer, const struct tt_native_stack *native,
		     uint32_t *stack);

/* The same for those of a TT_RECORD_NATIVE_STACK. */
int tt_native_add_frames(struct tt_tracer *tracer, const struct tt_record *record, uint32_t *stack);

/* Warns if the limits have left hits without a stack. */
void tt_native_confess(struct tt_tracer *tracer);
