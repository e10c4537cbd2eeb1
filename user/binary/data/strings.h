/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the C strings in a file's read-only data. */
#pragma once

#include "binary/binary.h"

/* It stops the search by returning a negative errno, which the search then returns. */
typedef int tt_string_visitor(void *context, const char *string);

/* Visits the C strings in read-only data that match @pattern. */
int tt_binary_find_strings(struct tt_binary *binary, const char *pattern, tt_string_visitor *visit,
			   void *context);

/*
 * Visits, in order, the strings of the array that @function indexes, as in `return names[kind]`.
 * A file does not say where an array ends, so those of a neighbour may follow. Fails with -ENOENT
 * if the function uses no such array before its first return.
 */
int tt_binary_read_table(struct tt_binary *binary, uint64_t function, tt_string_visitor *visit,
			 void *context);
