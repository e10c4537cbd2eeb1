/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Learns where a member lies in a private struct, from the code of a function that hands it out. */
#pragma once

#include "binary/binary.h"

/*
 * The offset from its first argument at which the function at @address loads what it then returns,
 * or stores where its second argument points. -ENOENT unless there is exactly one such offset.
 */
int tt_find_accessed_member(struct tt_binary *binary, uint64_t address, int32_t *offset);
