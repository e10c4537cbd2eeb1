/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells on whose behalf a mapping is made, so that none is blamed which another table explains. */
#pragma once

#include "analysis/core/call.h"

/* Of the system call that has @stack, and ends at @hit: a runtime, malloc or the program. */
enum tt_mapper tt_mapper_of(const struct tt_hit *hit, uint32_t stack);

/* Whether @stack shows an interpreter calling the C library; @unsure if it has no native frames. */
bool tt_is_interpreter_call(const struct tt_analysis *analysis, uint32_t stack, bool unsure);
