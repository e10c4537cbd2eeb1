/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the symbol of the function around an address. */
#pragma once

#include "binary/elf/file.h"

/* All zeros is empty. It is filled when first needed, in one pass and without sorting. */
struct tt_function_index {
	TT_VECTOR(uint32_t) buckets; /* by address: the last of its entries, counted from 1 */
	TT_VECTOR(struct tt_function_entry) entries;
	uint64_t base;
};

struct tt_enclosing {
	const char *symbol; /* NULL if it has none */
	uint64_t start;
};

/*
 * To judge by the unwind table, the function starts at @earliest or later. Without a symbol, it is
 * taken to start there. Narrows @range to addresses that have the same answer.
 */
struct tt_enclosing tt_function_at(struct tt_function_index *index, const struct tt_binary *binary,
				   uint64_t address, uint64_t earliest, struct tt_range *range);

void tt_function_index_clear(struct tt_function_index *index);
