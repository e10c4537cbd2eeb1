/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Times a runtime's compiler, and keeps the calls that it traces from counting as work. */
#pragma once

#include "analysis/core/call.h"

/*
 * How much of @when the recent compilations of thread @tid fill, or with 0 those of any thread.
 * *@stack is that of the chief one, if it is known by now.
 */
uint64_t tt_compiled_within(const struct tt_process *process, uint32_t tid, struct tt_interval when,
			    uint32_t *stack);
