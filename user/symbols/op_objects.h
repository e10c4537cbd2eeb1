/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads the name of a sampled op that is a virtual function, from its object. The argument is long
 * gone from its register, but the caller still holds the pointer: in its frame, or in a register
 * that the op has saved. A word there counts only if its vtable leads to this very function.
 */
#pragma once

#include "symbols/unwinder.h"

/* All zeros is empty. */
struct tt_op_objects {
	struct tt_map sites; /* where each caller keeps the pointer */
	struct tt_map names; /* that objects had when they were last read */
};

/* Whether @probe takes its name from the object, and nothing else. */
bool tt_op_is_named_by_object(const struct tt_probe *probe);

/* @frame is followed by its callers, up to @end. Returns NULL unless the name is certain. */
const char *tt_op_objects_name(struct tt_op_objects *objects, const struct tt_probe *probe,
			       pid_t pid, const struct tt_snapshot *snapshot,
			       const struct tt_native_frame *frame,
			       const struct tt_native_frame *end);

void tt_op_objects_clear(struct tt_op_objects *objects);
