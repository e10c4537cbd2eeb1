/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/data/tables.h"

#include "binary/elf/eh_frame.h"
#include "binary/elf/pointers.h"

#define WORD sizeof(uint64_t)

struct search {
	struct tt_binary *binary;
	const char *name;
	uint32_t slot;
	bool fixed; /* the file is loaded at one address, so its pointers need no relocations */
	uint64_t function;
};

/* 0 if the word at @address is no pointer into the file. */
static uint64_t target_at(const struct search *search, uint64_t address)
{
	const struct tt_pointer *pointer = tt_pointer_at(&search->binary->pointers, address);
	uint64_t word;

	if (pointer)
		return pointer->target;
	return search->fixed && tt_binary_read_word(search->binary, address, &word) ? word : 0;
}

static int look_at_entry(struct search *search, uint64_t entry, uint64_t name)
{
	struct tt_bytes text = tt_binary_bytes(search->binary, name, PF_R);
	size_t size = strlen(search->name) + 1;

	if (text.size < size || memcmp(text.data, search->name, size) != 0)
		return 0;
	for (uint32_t slot = 1; slot <= search->slot; slot++) {
		uint64_t target = target_at(search, entry + slot * WORD);
		struct tt_unwind_record record;
		int result = target ? tt_unwind_find(search->binary, target, &record) : -ENOENT;

		if (result == -ENOMEM)
			return result;
		if (result || record.range.start != target)
			continue;
		if (slot < search->slot)
			return 0;
		if (search->function && search->function != target)
			return -ENOTUNIQ;
		search->function = target;
	}
	return 0;
}

static int search_section(struct search *search, const struct tt_section *section)
{
	int result = 0;

	if (section->header.sh_type != SHT_PROGBITS ||
	    (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC)
		return 0;
	for (size_t at = -section->header.sh_addr % WORD;
	     !result && at + WORD <= section->bytes.size; at += WORD) {
		uint64_t word;

		memcpy(&word, section->bytes.data + at, WORD);
		result = word ? look_at_entry(search, section->header.sh_addr + at, word) : 0;
	}
	return result;
}

int tt_binary_find_listed_function(struct tt_binary *binary, const char *name, uint32_t slot,
				   uint64_t *function)
{
	const Elf64_Ehdr *header = (const void *)binary->file.data;
	struct search search = { binary, name, slot, header->e_type == ET_EXEC, 0 };
	int result = tt_read_pointers(binary);

	tt_vector_each(pointer, &binary->pointers)
		result = result ?: look_at_entry(&search, pointer->address, pointer->target);
	tt_vector_each(section, &binary->sections)
		if (!result && search.fixed)
			result = search_section(&search, section);
	*function = search.function;
	return result || *function ? result : -ENOENT;
}
