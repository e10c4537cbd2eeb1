/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts allocations. One takes effect at its exit: only then can another thread know its block. */
#pragma once

#include "analysis/core/call.h"

/* At the exit of an allocation: whether it was counted as a failure. */
bool tt_alloc_failed(const struct tt_call *call);
