/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The inside of a binary: its sections, segments and indexes. For user/binary only. */
#pragma once

#include <libelf.h>

#include "base/map.h"
#include "base/range.h"
#include "base/vector.h"
#include "binary/names/mangling.h"

/* One that lies within the file. */
struct tt_section {
	const char *name;
	Elf64_Shdr header;
	struct tt_bytes bytes;
};

struct tt_indexed_function {
	struct tt_name_key key;
	uint32_t symbol;
};

struct tt_symbol_table {
	const Elf64_Sym *symbols;
	size_t count;
	struct tt_bytes names; /* ends with a NUL */
	bool indexed;
	TT_VECTOR(struct tt_indexed_function) functions;
};

/* Code as the symbol tables divide it. */
struct tt_extent {
	struct tt_range range;
	bool cold;
};

/* A word that the dynamic linker fills in. */
struct tt_pointer {
	uint64_t address;
	uint64_t target;    /* 0 if it lies in another file */
	const char *symbol; /* what it is bound to, or "" */
};

typedef TT_VECTOR(struct tt_pointer) tt_pointers;

struct tt_address_load {
	uint64_t address, target;
};

/* As in .eh_frame_hdr: both count from one base, and entries are sorted by start. */
struct tt_frame_entry {
	int32_t start, record;
};

struct tt_binary {
	Elf *elf;
	struct tt_bytes file;
	TT_VECTOR(Elf64_Phdr) segments;
	TT_VECTOR(struct tt_section) sections; /* by index; a damaged one is all zeros */
	TT_VECTOR(struct tt_range) stub_ranges;
	struct tt_symbol_table dynamic_symbols, all_symbols;

	/* The rest is filled in when first needed. */
	bool has_extents, has_slots, has_pointers, has_frames, has_loads, has_restartable;
	TT_VECTOR(struct tt_extent) extents;
	tt_pointers slots, pointers;
	TT_VECTOR(struct tt_address_load) loads;
	TT_VECTOR(struct tt_range) restartable;
	struct tt_map callees;
	const struct tt_frame_entry *frames;
	size_t frame_count;
	uint64_t frame_base;
	TT_VECTOR(struct tt_frame_entry) scanned_frames;
};

/* What is loaded from @address to the end of a segment that has all of @flags; or nothing. */
struct tt_bytes tt_binary_bytes(const struct tt_binary *binary, uint64_t address, uint32_t flags);

const struct tt_section *tt_binary_section(const struct tt_binary *binary, uint32_t type);
const struct tt_section *tt_binary_section_named(const struct tt_binary *binary, const char *name);

/* The entries of a section that is an array, or NULL if it cannot be one. */
const void *tt_section_array(const struct tt_section *section, size_t entry_size, size_t *count);

const char *tt_symbol_name(const struct tt_symbol_table *table, const Elf64_Sym *symbol);

/* The function around @address by the symbol tables, for code that has no unwind tables. */
int tt_binary_find_extent(struct tt_binary *binary, uint64_t address, struct tt_extent *extent);

/* One that this file defines. */
static inline bool tt_symbol_is_function(const Elf64_Sym *symbol)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}
