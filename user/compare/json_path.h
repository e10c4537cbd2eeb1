/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads a saved report's JSON, in which any key may be missing or have another type. */
#pragma once

#include "packs/document.h"

/* @path may have dots. A boolean is 0 or 1, and all else that is no number from 0 up is NaN. */
double tt_number_in(const cJSON *object, const char *path);

/* The same, below 0 too. For both, a NULL @path stands for @object itself. */
double tt_signed_in(const cJSON *object, const char *path);

/* For a number that a report leaves out when it is 0. */
double tt_number_or_zero(const cJSON *object, const char *path);

/* "" if there is none. */
const char *tt_string_in(const cJSON *object, const char *key);

/* Whether the list under @key has the string @wanted. */
bool tt_has_string(const cJSON *object, const char *key, const char *wanted);

#define tt_length_in(object, key) cJSON_GetArraySize(tt_member(object, key))

/* Goes through the list under @key, which may be missing. */
#define tt_each_row(row, object, key) \
	for (const cJSON *row = cJSON_GetArrayItem(tt_member(object, key), 0); row; row = row->next)
