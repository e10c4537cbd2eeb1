/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives each distinct string a small number, from 1 up; 0 stands for none. All zeros is empty. */
#pragma once

#include "base/vector.h"

struct tt_names {
	struct tt_name *table;
	TT_VECTOR(struct tt_name *) by_number;
};

/* Returns the string's number, or -ENOMEM. */
int tt_names_add(struct tt_names *names, const char *text, size_t length);

/* The same, but 0 for a new string once there are @limit. */
int tt_names_add_within(struct tt_names *names, const char *text, size_t length, size_t limit);

/* Returns the string's number, or 0. */
uint32_t tt_names_find(const struct tt_names *names, const char *text, size_t length);

/* Returns "" for a number that stands for nothing. Valid until the table is cleared. */
const char *tt_names_text(const struct tt_names *names, uint32_t number);

void tt_names_clear(struct tt_names *names);
