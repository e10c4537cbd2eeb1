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
