/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/elf/extents.h"

static int add_extents(struct tt_binary *binary, const struct tt_symbol_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		const Elf64_Sym *symbol = &table->symbols[i];
		struct tt_extent extent = {
			.range = { symbol->st_value, symbol->st_value + symbol->st_size },
		};

		if (!tt_symbol_is_function(symbol) || extent.range.end <= extent.range.start)
			continue;
		extent.cold = tt_is_cold_part(tt_symbol_name(table, symbol));
		if (tt_vector_push(&binary->extents, extent))
			return -ENOMEM;
	}
	return 0;
}

static int compare_extents(const void *first, const void *second)
{
	const struct tt_extent *a = first, *b = second;

	return TT_COMPARE(a->range.start, b->range.start) ?: TT_COMPARE(a->range.end, b->range.end);
}

int tt_binary_find_extent(struct tt_binary *binary, uint64_t address, struct tt_extent *extent)
{
	size_t next;

	if (!binary->has_extents) {
		if (add_extents(binary, &binary->dynamic_symbols) ||
		    add_extents(binary, &binary->all_symbols))
			return -ENOMEM;
		tt_vector_sort(&binary->extents, compare_extents);
		binary->has_extents = true;
	}
	next = tt_bisect(i, binary->extents.count, binary->extents.items[i].range.start <= address);
	if (!next || !tt_range_holds(binary->extents.items[next - 1].range, address))
		return -ENOENT;
	*extent = binary->extents.items[next - 1];
	return 0;
}
