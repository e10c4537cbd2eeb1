/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the instructions of a file that make certain system calls, and safe sites around each. */
#pragma once

#include "binary/flow/sites.h"

struct tt_system_call_site {
	const char *flaw; /* why it cannot be probed, or NULL */
	struct tt_site before, after;
	/* As those of a static probe: the number; and the result and the first arguments. */
	char number[32], values[96];
};

struct tt_system_call_search {
	size_t most_bytes; /* a larger section of code is left out */
	bool (*wanted)(uint64_t number);
	int (*visit)(void *context, const struct tt_system_call_site *call);
	void *context;
};

/* Visits those whose number may be wanted, and those of plain wrappers that take any number. */
int tt_binary_find_system_calls(struct tt_binary *binary,
				const struct tt_system_call_search *search);
