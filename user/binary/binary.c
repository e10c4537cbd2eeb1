/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/binary.h"

#include <gelf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "arch/architecture.h"
#include "base/pattern.h"
#include "binary/elf/file.h"

static bool lies_in_file(const struct tt_binary *binary, uint64_t offset, uint64_t size)
{
	return offset <= binary->file.size && size <= binary->file.size - offset;
}

/* The C library's fstat(), which libelf would use, is a call that takes paths: not in a sandbox. */
static int map_file(struct tt_binary *binary, int fd, struct tt_error *error)
{
	struct stat status;
	void *data;

	if (syscall(SYS_fstat, fd, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return tt_fail(error, -ENOEXEC, "not an ELF file");
	data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return tt_fail(error, -errno, "cannot read the file: %m");
	binary->file = (struct tt_bytes){ data, status.st_size };
	elf_version(EV_CURRENT);
	binary->elf = elf_memory(data, status.st_size);
	return 0;
}

static int check_header(struct tt_binary *binary, struct tt_error *error)
{
	GElf_Ehdr header;

	if (!binary->elf || !gelf_getehdr(binary->elf, &header))
		return tt_fail(error, -ENOEXEC, "not an ELF file");
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_machine != tt_architecture.elf_machine)
		return tt_fail(error, -ENOEXEC, "not an ELF file for %s", tt_architecture.name);
	if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return tt_fail(error, -ENOEXEC, "neither a program nor a shared library");
	if (!lies_in_file(binary, header.e_shoff, (uint64_t)header.e_shnum * sizeof(Elf64_Shdr)))
		return tt_fail(error, -ENOEXEC, "the ELF file is cut short");
	return 0;
}

static int read_segments(struct tt_binary *binary, struct tt_error *error)
{
	size_t count;

	if (elf_getphdrnum(binary->elf, &count) || !count)
		return tt_fail(error, -ENOEXEC, "the ELF file has no program headers");
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(binary->elf, (int)i, &segment))
			return tt_fail(error, -ENOEXEC, "damaged ELF file: %s", elf_errmsg(-1));
		if (segment.p_type != PT_LOAD && segment.p_type != PT_GNU_EH_FRAME)
			continue;
		if (!lies_in_file(binary, segment.p_offset, segment.p_filesz))
			return tt_fail(error, -ENOEXEC, "the ELF file is cut short");
		if (tt_vector_push(&binary->segments, segment))
			return tt_out_of_memory(error);
	}
	return 0;
}

static int read_sections(struct tt_binary *binary)
{
	size_t count, names;

	if (elf_getshdrnum(binary->elf, &count) || elf_getshdrstrndx(binary->elf, &names))
		return 0;
	for (size_t i = 0; i < count; i++) {
		struct tt_section *section = tt_vector_add(&binary->sections);
		struct tt_range range;
		GElf_Shdr header;

		if (!section)
			return -ENOMEM;
		section->name = "";
		if (!gelf_getshdr(elf_getscn(binary->elf, i), &header) ||
		    header.sh_type == SHT_NOBITS ||
		    !lies_in_file(binary, header.sh_offset, header.sh_size))
			continue;
		section->name = elf_strptr(binary->elf, names, header.sh_name) ?: "";
		section->header = header;
		section->bytes.data = binary->file.data + header.sh_offset;
		section->bytes.size = header.sh_size;
		range = (struct tt_range){ header.sh_addr, header.sh_addr + header.sh_size };
		if ((tt_pattern_match(".plt*", section->name, NULL) ||
		     tt_pattern_match(".iplt*", section->name, NULL)) &&
		    tt_vector_push(&binary->stub_ranges, range))
			return -ENOMEM;
	}
	return 0;
}

static void read_symbol_table(struct tt_binary *binary, uint32_t type,
			      struct tt_symbol_table *table)
{
	const struct tt_section *section = tt_binary_section(binary, type);
	struct tt_bytes names;

	if (!section || section->header.sh_link >= binary->sections.count)
		return;
	names = binary->sections.items[section->header.sh_link].bytes;
	if (!names.size || names.data[names.size - 1])
		return;
	table->names = names;
	table->symbols = tt_section_array(section, sizeof(Elf64_Sym), &table->count);
}

int tt_binary_open(int fd, struct tt_binary **binary, struct tt_error *error)
{
	tt_cleanup(tt_binary_close) struct tt_binary *opened = calloc(1, sizeof(*opened));
	int result;

	if (!opened)
		return tt_out_of_memory(error);
	result = map_file(opened, fd, error) ?: check_header(opened, error);
	result = result ?: read_segments(opened, error);
	if (result)
		return result;
	if (read_sections(opened))
		return tt_out_of_memory(error);
	read_symbol_table(opened, SHT_DYNSYM, &opened->dynamic_symbols);
	read_symbol_table(opened, SHT_SYMTAB, &opened->all_symbols);
	*binary = TT_TAKE(opened);
	return 0;
}

int tt_binary_find_offset(const struct tt_binary *binary, uint64_t address, uint64_t *offset)
{
	struct tt_bytes code = tt_binary_bytes(binary, address, PF_X);

	if (!code.size)
		return -ENOENT;
	*offset = code.data - binary->file.data;
	return 0;
}

int tt_binary_find_address(const struct tt_binary *binary, uint64_t offset, uint32_t flags,
			   uint64_t *address)
{
	tt_vector_each(segment, &binary->segments) {
		if (segment->p_type != PT_LOAD || (segment->p_flags & flags) != flags ||
		    offset - segment->p_offset >= segment->p_filesz)
			continue;
		*address = segment->p_vaddr + offset - segment->p_offset;
		return 0;
	}
	return -ENOENT;
}

void tt_binary_close(struct tt_binary **binary)
{
	struct tt_binary *closed = TT_TAKE(*binary);

	if (!closed)
		return;
	tt_vector_clear(&closed->segments);
	tt_vector_clear(&closed->sections);
	tt_vector_clear(&closed->stub_ranges);
	tt_vector_clear(&closed->dynamic_symbols.functions);
	tt_vector_clear(&closed->all_symbols.functions);
	tt_vector_clear(&closed->extents);
	tt_vector_clear(&closed->slots);
	tt_vector_clear(&closed->pointers);
	tt_vector_clear(&closed->loads);
	tt_vector_clear(&closed->restartable);
	tt_vector_clear(&closed->scanned_frames);
	tt_map_clear(&closed->callees);
	elf_end(closed->elf);
	if (closed->file.data)
		munmap((void *)closed->file.data, closed->file.size);
	free(closed);
}

bool tt_binary_read_word(const struct tt_binary *binary, uint64_t address, uint64_t *word)
{
	struct tt_bytes bytes = tt_binary_bytes(binary, address, PF_R);

	if (bytes.size < sizeof(*word))
		return false;
	memcpy(word, bytes.data, sizeof(*word));
	return true;
}

uint64_t tt_binary_code_shift(const struct tt_binary *binary)
{
	tt_vector_each(segment, &binary->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			return segment->p_vaddr - segment->p_offset;
	return 0;
}
