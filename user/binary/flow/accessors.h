/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Learns or confirms where the members of a private struct lie, from the code of its accessors. */
#pragma once

#include "binary/binary.h"

/*
 * The offset from its first argument at which the function at @address loads what it then returns,
 * or stores where its second argument points. -ENOENT unless there is exactly one such offset.
 */
int tt_accessor_offset(struct tt_binary *binary, uint64_t address, int32_t *offset);

/* Whether the function at @address reads, writes or takes the address of arg0 plus @offset. */
bool tt_accessor_uses(struct tt_binary *binary, uint64_t address, int32_t offset);
