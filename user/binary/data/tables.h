/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds a function by the name that a table in the file's data gives it. */
#pragma once

#include "binary/binary.h"

/*
 * An entry starts with a pointer to the C string @name, and its first pointer to a function is its
 * word @slot. Fails with -ENOENT if there is none, and with -ENOTUNIQ if entries disagree.
 */
int tt_binary_find_listed_function(struct tt_binary *binary, const char *name, uint32_t slot,
				   uint64_t *function);
