/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Searches code for the signs of a loop that spins, faster than it could be decoded. */
#pragma once

#include "base/common.h"

/*
 * These advance @offset to the next bytes of @code that, if an instruction starts there, are of one
 * kind. They return false at the end.
 */

/* The hint that a loop is waiting for another processor. */
bool tt_skip_to_pause(struct tt_bytes code, size_t *offset);

/* A call of a fixed address. @target is that address, counted from the start of @code. */
bool tt_skip_to_call(struct tt_bytes code, size_t *offset, uint64_t *target);
