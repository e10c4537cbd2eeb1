/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/describe.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <sys/mman.h>

#include "binary/binary.h"
#include "binary/elf/callees.h"
#include "binary/elf/eh_frame.h"
#include "binary/names/mangling.h"

struct tt_describer {
	struct tt_binary *binary;
	Dwarf_CFI *frames;
	Dwarf *dwarf;
};

/* To inflate a compressed section, libelf rewrites its header. The mapping is private. */
static Dwarf *open_dwarf(const struct tt_binary *binary)
{
	const Elf64_Ehdr *header = (const void *)binary->file.data;
	size_t slack = header->e_shoff % getpagesize();

	if (mprotect((void *)(binary->file.data + header->e_shoff - slack),
		     slack + header->e_shnum * sizeof(Elf64_Shdr), PROT_READ | PROT_WRITE))
		return NULL;
	return dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
}

int tt_describer_open(int fd, bool with_lines, struct tt_describer **out)
{
	tt_autofree struct tt_describer *describer = calloc(1, sizeof(*describer));
	int result = describer ? tt_binary_open(fd, &describer->binary, NULL) : -ENOMEM;

	if (result)
		return result;
	describer->frames = dwarf_getcfi_elf(describer->binary->elf);
	describer->dwarf = with_lines ? open_dwarf(describer->binary) : NULL;
	*out = TT_TAKE(describer);
	return 0;
}

static void read_base(Dwarf_Frame *frame, struct tt_unwind_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return;
	if (count == 1 && ops->atom == DW_OP_bregx) {
		rule->offset = (int32_t)ops->number2;
		if (ops->number == tt_architecture.dwarf_stack_pointer)
			rule->base = TT_FROM_STACK_POINTER;
		else if (ops->number == tt_architecture.dwarf_frame_pointer)
			rule->base = TT_FROM_FRAME_POINTER;
	} else if (count == 2 && ops->atom == DW_OP_breg0 + tt_architecture.dwarf_frame_pointer &&
		   ops[1].atom == DW_OP_deref) {
		rule->offset = (int32_t)ops->number;
		rule->base = TT_FROM_SPILLED_POINTER;
	}
}

static enum tt_frame_pointer read_slot(Dwarf_Frame *frame, int number, int32_t *slot)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return TT_FRAME_POINTER_LOST;
	if (!count)
		return TT_FRAME_POINTER_KEPT;
	if (count != 2 || ops->atom != DW_OP_call_frame_cfa)
		return TT_FRAME_POINTER_LOST;
	*slot = (int32_t)ops[1].number;
	if (ops[1].atom == DW_OP_breg0 + tt_architecture.dwarf_frame_pointer && !*slot)
		return TT_FRAME_POINTER_CHAINED;
	return ops[1].atom == DW_OP_plus_uconst ? TT_FRAME_POINTER_SAVED : TT_FRAME_POINTER_LOST;
}

static void read_rule(Dwarf_CFI *frames, uint64_t address, struct tt_unwind_rule *rule)
{
	tt_autofree Dwarf_Frame *frame = NULL;
	enum tt_frame_pointer caller;

	if (!frames || dwarf_cfi_addrframe(frames, address, &frame))
		return;
	caller = read_slot(frame, dwarf_frame_info(frame, NULL, NULL, NULL), &rule->return_slot);
	if (caller == TT_FRAME_POINTER_KEPT)
		rule->base = TT_AT_THREAD_START;
	if (caller != TT_FRAME_POINTER_SAVED)
		return;
	read_base(frame, rule);
	rule->frame_pointer = read_slot(frame, (int)tt_architecture.dwarf_frame_pointer,
					&rule->frame_pointer_slot);
}

static const char *symbol_at(const struct tt_symbol_table *table, uint64_t address)
{
	for (size_t i = 0; i < table->count; i++) {
		const Elf64_Sym *symbol = &table->symbols[i];

		if (address - symbol->st_value < symbol->st_size && tt_symbol_is_function(symbol))
			return tt_symbol_name(table, symbol);
	}
	return NULL;
}

static const char *import_called(struct tt_binary *binary, uint64_t return_address)
{
	for (size_t length = tt_architecture.shortest_call; length <= tt_architecture.longest_call;
	     length++) {
		uint64_t address = return_address - length;
		struct tt_instruction call;
		struct tt_callee callee;

		if (tt_decode(tt_binary_bytes(binary, address, PF_X), address, &call) &&
		    call.flow == TT_FLOW_CALL && call.length == length &&
		    !tt_find_callee(binary, &call, &callee) && callee.name)
			return callee.name;
	}
	return NULL;
}

static void set_name(char function[static TT_NAME_ROOM], const char *symbol)
{
	struct tt_name_buffer name;

	if (symbol && tt_name_as_written(symbol, &name))
		symbol = name.text;
	snprintf(function, TT_NAME_ROOM, "%.*s", TT_NAME_ROOM - 1, symbol ?: "");
}

static void set_source(struct tt_source_line *line, const char *file, uint64_t number)
{
	snprintf(line->file, sizeof(line->file), "%.511s", file ?: "");
	line->line = file ? number : 0;
}

/* Not every compiler writes the index of addresses. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
	Dwarf_CU *at = NULL;

	if (dwarf_addrdie(dwarf, address, unit))
		return true;
	while (!dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL))
		if (dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

static uint64_t number_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) ? 0 : number;
}

/* Names the last line after @scope, and adds its caller's; without room, in its place. */
static void add_inlined(Dwarf_Die *scope, Dwarf_Files *files, struct tt_description *description)
{
	Dwarf_Attribute attribute;
	const char *symbol =
		dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute));

	set_name(description->lines[description->count - 1].function,
		 symbol ?: dwarf_diename(scope));
	if (description->count < TT_MAX_INLINED)
		description->count++;
	set_source(&description->lines[description->count - 1],
		   dwarf_filesrc(files, number_of(scope, DW_AT_call_file), NULL, NULL),
		   number_of(scope, DW_AT_call_line));
}

static void read_lines(Dwarf *dwarf, uint64_t address, struct tt_description *description)
{
	tt_autofree Dwarf_Die *lexical = NULL;
	tt_autofree Dwarf_Die *scopes = NULL;
	Dwarf_Files *files;
	Dwarf_Line *line;
	Dwarf_Die unit;
	int number, count;

	if (!dwarf || !find_unit(dwarf, address, &unit))
		return;
	line = dwarf_getsrc_die(&unit, address);
	if (!line || dwarf_lineno(line, &number))
		return;
	set_source(description->lines, dwarf_linesrc(line, NULL, NULL), number);
	if (dwarf_getsrcfiles(&unit, &files, NULL) ||
	    dwarf_getscopes(&unit, address, &lexical) <= 0)
		return;
	count = dwarf_getscopes_die(lexical, &scopes);
	for (int i = 0; i < count; i++)
		if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine)
			add_inlined(&scopes[i], files, description);
}

static void read_build_id(Elf *elf, char text[static TT_BUILD_ID_ROOM])
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	for (ssize_t i = 0; i < size && 2 * size < TT_BUILD_ID_ROOM; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
}

void tt_describe(struct tt_describer *describer, uint64_t file_offset,
		 struct tt_description *description)
{
	struct tt_binary *binary = describer->binary;
	struct tt_unwind_record record;
	const char *symbol;
	uint64_t address;

	*description = (struct tt_description){ .count = 1 };
	if (tt_binary_find_address(binary, file_offset, 0, &address))
		return;
	read_rule(describer->frames, address, &description->rule);
	set_name(description->callee, import_called(binary, address + 1));
	read_lines(describer->dwarf, address, description);
	read_build_id(binary->elf, description->build_id);
	if (!tt_unwind_find(binary, address, &record))
		description->function_offset = file_offset - (address - record.range.start);
	symbol = symbol_at(&binary->dynamic_symbols, address)
			 ?: symbol_at(&binary->all_symbols, address);
	snprintf(description->symbol, TT_SYMBOL_ROOM, "%s", symbol ?: "");
	set_name(description->lines[description->count - 1].function, symbol);
}

void tt_describer_close(struct tt_describer **describer)
{
	if (!*describer)
		return;
	dwarf_end((*describer)->dwarf);
	if ((*describer)->frames)
		dwarf_cfi_end((*describer)->frames);
	tt_binary_close(&(*describer)->binary);
	tt_free(describer);
}
