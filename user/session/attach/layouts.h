/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells BPF and the trace which layout the tensors of a process have. */
#pragma once

#include "session/attach/tracer.h"

/* For the layout that @plan has confirmed, if any. */
int tt_layouts_apply(struct tt_tracer *tracer, const struct tt_tracee *tracee,
		     const struct tt_plan *plan);

/* Once the process has gone. */
void tt_layouts_forget(struct tt_tracer *tracer, const struct tt_tracee *tracee);
