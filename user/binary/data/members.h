/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells from a function's code where the members of its object lie. */
#pragma once

#include "binary/binary.h"

/* Whether the function at @address reads, writes or takes the address of arg0 plus @offset. */
bool tt_function_touches(struct tt_binary *binary, uint64_t address, int32_t offset);
