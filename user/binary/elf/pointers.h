/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The pointers in a position-independent file's data, as its relocations tell them. */
#pragma once

#include "binary/elf/file.h"

struct tt_pointer {
	uint64_t address;
	uint64_t target;    /* 0 if it lies in another file */
	const char *symbol; /* what the dynamic linker binds it to, or "" */
};

typedef TT_VECTOR(struct tt_pointer) tt_pointers;

/* Sorted by address. The caller clears @pointers, also after a failure. */
int tt_read_pointers(const struct tt_binary *binary, tt_pointers *pointers);

const struct tt_pointer *tt_pointer_at(const tt_pointers *pointers, uint64_t address);
