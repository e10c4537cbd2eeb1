/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Times the whole runs of a model. They enclose the other spans, and take no time from them. */
#pragma once

#include "analysis/core/call.h"

/* When a step of @pack last ended, however it did: 0 if none has. NULL if none could be seen. */
const uint64_t *tt_steps_last_end(const struct tt_process *process, uint32_t pack);

/* At the exit of a step: whether it took twice the median of those before it, and how it waited. */
bool tt_step_is_slow(const struct tt_call *call, uint64_t *waited_ns);
