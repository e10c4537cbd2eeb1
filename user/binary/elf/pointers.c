/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/elf/pointers.h"

#include "arch/architecture.h"
#include "binary/binary.h"

#define SECTION_OF_PACKED_RELOCATIONS 19 /* SHT_RELR, which older headers lack */

static int add_relocations(const struct tt_binary *binary, const struct tt_section *section,
			   tt_pointers *pointers)
{
	bool slots = pointers == &binary->slots;
	const struct tt_symbol_table *table = &binary->dynamic_symbols;
	size_t count;
	const Elf64_Rela *entries = tt_section_array(section, sizeof(*entries), &count);

	for (size_t i = 0; i < count; i++) {
		struct tt_pointer pointer = { entries[i].r_offset, entries[i].r_addend, "" };
		uint32_t type = ELF64_R_TYPE(entries[i].r_info);
		size_t number = ELF64_R_SYM(entries[i].r_info);
		const Elf64_Sym *symbol = number < table->count ? &table->symbols[number] : NULL;

		if (slots && symbol &&
		    (type == tt_architecture.slot_relocations[0] ||
		     type == tt_architecture.slot_relocations[1])) {
			pointer.symbol = tt_symbol_name(table, symbol);
			pointer.target = tt_symbol_is_function(symbol) ? symbol->st_value : 0;
		} else if (!slots && symbol && type == tt_architecture.symbol_relocation) {
			pointer.symbol = tt_symbol_name(table, symbol);
			pointer.target = symbol->st_shndx == SHN_UNDEF
						 ? 0
						 : symbol->st_value + pointer.target;
		} else if (slots || type != tt_architecture.relative_relocation) {
			continue;
		}
		if (tt_vector_push(pointers, pointer))
			return -ENOMEM;
	}
	return 0;
}

/* An even entry is an address. An odd one is a bitmap of the 63 words that come next. */
static int add_packed_relocations(const struct tt_binary *binary, const struct tt_section *section,
				  tt_pointers *pointers)
{
	size_t count;
	const uint64_t *entries = tt_section_array(section, sizeof(*entries), &count);
	uint64_t next = 0;

	/* No file has more pointers than words, whatever a damaged table says. */
	for (size_t i = 0; i < count && pointers->count < binary->file.size / sizeof(next); i++) {
		bool is_bitmap = entries[i] & 1;
		struct tt_pointer pointer = { is_bitmap ? next : entries[i], 0, "" };

		next = pointer.address + (is_bitmap ? 63 : 1) * sizeof(next);
		for (uint64_t bits = is_bitmap ? entries[i] >> 1 : 1; bits; bits >>= 1) {
			if (bits & 1 &&
			    tt_binary_read_word(binary, pointer.address, &pointer.target) &&
			    tt_vector_push(pointers, pointer))
				return -ENOMEM;
			pointer.address += sizeof(next);
		}
	}
	return 0;
}

static int compare_pointers(const void *first, const void *second)
{
	const struct tt_pointer *a = first, *b = second;

	return TT_COMPARE(a->address, b->address);
}

static int read_once(const struct tt_binary *binary, tt_pointers *pointers, bool *done)
{
	if (*done)
		return 0;
	tt_vector_each(section, &binary->sections) {
		if (!(section->header.sh_flags & SHF_ALLOC))
			continue;
		if (section->header.sh_type == SHT_RELA &&
		    add_relocations(binary, section, pointers))
			return -ENOMEM;
		if (section->header.sh_type == SECTION_OF_PACKED_RELOCATIONS &&
		    pointers != &binary->slots && add_packed_relocations(binary, section, pointers))
			return -ENOMEM;
	}
	tt_vector_sort(pointers, compare_pointers);
	*done = true;
	return 0;
}

int tt_read_pointers(struct tt_binary *binary)
{
	return read_once(binary, &binary->pointers, &binary->has_pointers);
}

int tt_read_slots(struct tt_binary *binary)
{
	return read_once(binary, &binary->slots, &binary->has_slots);
}

uint64_t tt_resolver_of_slot(const struct tt_binary *binary, uint64_t slot)
{
	tt_vector_each(section, &binary->sections) {
		size_t count;
		const Elf64_Rela *entries = tt_section_array(section, sizeof(*entries), &count);

		for (size_t i = 0; section->header.sh_type == SHT_RELA && i < count; i++)
			if (entries[i].r_offset == slot &&
			    ELF64_R_TYPE(entries[i].r_info) == tt_architecture.indirect_relocation)
				return entries[i].r_addend;
	}
	return 0;
}

const struct tt_pointer *tt_pointer_at(const tt_pointers *pointers, uint64_t address)
{
	const struct tt_pointer wanted = { .address = address };

	return tt_vector_search(pointers, &wanted, compare_pointers);
}
