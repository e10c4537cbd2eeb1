/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/elf/file.h"

struct tt_bytes tt_binary_bytes(const struct tt_binary *binary, uint64_t address, uint32_t flags)
{
	tt_vector_each(segment, &binary->segments) {
		uint64_t skipped = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    address >= segment->p_vaddr && skipped < segment->p_filesz)
			return (struct tt_bytes){ binary->file.data + segment->p_offset + skipped,
						  segment->p_filesz - skipped };
	}
	return (struct tt_bytes){ 0 };
}

const struct tt_section *tt_binary_section(const struct tt_binary *binary, uint32_t type)
{
	tt_vector_each(section, &binary->sections)
		if (section->header.sh_type == type)
			return section;
	return NULL;
}

const struct tt_section *tt_binary_section_named(const struct tt_binary *binary, const char *name)
{
	tt_vector_each(section, &binary->sections)
		if (!strcmp(section->name, name))
			return section;
	return NULL;
}

const void *tt_section_array(const struct tt_section *section, size_t entry_size, size_t *count)
{
	bool usable = section && section->header.sh_entsize == entry_size &&
		      (uintptr_t)section->bytes.data % TT_MIN(entry_size, sizeof(uint64_t)) == 0;

	*count = usable ? section->bytes.size / entry_size : 0;
	return usable ? section->bytes.data : NULL;
}

const char *tt_symbol_name(const struct tt_symbol_table *table, const Elf64_Sym *symbol)
{
	return symbol->st_name < table->names.size
		       ? (const char *)table->names.data + symbol->st_name
		       : "";
}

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
