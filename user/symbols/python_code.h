/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decodes a copy of a Python code object, which nobody vouches for, into names and lines. */
#pragma once

#include "base/common.h"
#include "bpf/python_records.h"

struct tt_code {
	char *name, *file; /* UTF-8 */
	uint32_t flags;	   /* of its frames, for whoever keeps it to set */
	uint32_t first_line, minor;
	uint8_t *lines;
	size_t lines_size;
};

/* The caller clears @code, also after a failure. */
int tt_code_init(struct tt_code *code, const struct tt_python_code *copy, size_t lines_size);

/* The line of the instruction at a byte offset, or 0 if it has none that is known. */
uint32_t tt_code_line(const struct tt_code *code, int64_t instruction);

void tt_code_clear(struct tt_code *code);
