/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the names that each process's build has for the keys that its probes read. */
#pragma once

#include "analysis/core/call.h"

/* The name that the call's "key" stands for, as the number of an op; 0 if there is none. */
uint32_t tt_tables_find(const struct tt_process *process, const struct tt_call *call);
