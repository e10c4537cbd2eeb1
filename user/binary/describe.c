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
#include "binary/elf/functions.h"
#include "binary/names/mangling.h"
#include "binary/unwind/code.h"
#include "binary/unwind/table.h"

#define LARGE_FILE (8 << 20)
#define ANSWERS_A_SWEEP 16
#define MAX_LOOK_AHEAD 4096
#define RECENT_FUNCTIONS 61

struct tt_describer {
	struct tt_binary *binary;
	Dwarf_CFI *frames;
	Dwarf *dwarf;
	struct tt_function_index functions;
	char build_id[TT_BUILD_ID_ROOM];
	unsigned int answered;
	uint64_t recent[RECENT_FUNCTIONS]; /* the starts of those whose calls were asked about */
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

static void read_build_id(Elf *elf, char text[static TT_BUILD_ID_ROOM])
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	for (ssize_t i = 0; i < size && 2 * size < TT_BUILD_ID_ROOM; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
}

int tt_describer_open(int fd, bool with_lines, struct tt_describer **out)
{
	tt_autofree struct tt_describer *describer = calloc(1, sizeof(*describer));
	int result = describer ? tt_binary_open(fd, &describer->binary, NULL) : -ENOMEM;

	if (result)
		return result;
	read_build_id(describer->binary->elf, describer->build_id);
	describer->frames = dwarf_getcfi_elf(describer->binary->elf);
	describer->dwarf = with_lines ? open_dwarf(describer->binary) : NULL;
	*out = TT_TAKE(describer);
	return 0;
}

/* Assembly often opens a record and then says nothing in it, whatever it does to the stack. */
static bool is_silent(const struct tt_unwind_record *record)
{
	for (size_t i = 0; i < record->own_program.rest.size; i++)
		if (record->own_program.rest.data[i] != DW_CFA_nop)
			return false;
	return true;
}

static struct tt_machine_code code_around(const struct tt_binary *binary, uint64_t address)
{
	tt_vector_each(segment, &binary->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    address - segment->p_vaddr < segment->p_filesz)
			return (struct tt_machine_code){ { binary->file.data + segment->p_offset,
							   segment->p_filesz },
							 segment->p_vaddr };
	return (struct tt_machine_code){ 0 };
}

static struct tt_unwind_rule find_rule(struct tt_describer *describer, uint64_t address,
				       unsigned int question, bool silent, struct tt_range *range)
{
	struct tt_unwind_rule rule = { 0 }, derived;
	bool of_call = question & TT_OF_CALL;
	uint64_t end;

	if (!(question & TT_DISTRUST_TABLE))
		rule = tt_rule_from_table(describer->frames, address, range);
	if (rule.origin && !(silent && rule.origin == TT_RULE_OF_TABLE))
		return rule;
	derived = tt_rule_from_code(code_around(describer->binary, address), address + of_call,
				    of_call, &end);
	tt_range_narrow(range, address, end);
	return derived.origin ? derived : rule;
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

	snprintf(function, TT_NAME_ROOM, "%.*s", TT_NAME_ROOM - 1,
		 symbol ? tt_name_to_show(symbol, &name) : "");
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

#define MAX_SCOPE_DEPTH 256

struct inline_search {
	uint64_t address;
	Dwarf_Files *files;
	struct tt_description *description;
};

/* The innermost comes first. */
static void add_inlined_within(Dwarf_Die *scope, const struct inline_search *search, int depth)
{
	Dwarf_Die child;

	if (depth == MAX_SCOPE_DEPTH || dwarf_child(scope, &child))
		return;
	while (dwarf_haspc(&child, search->address) <= 0)
		if (dwarf_siblingof(&child, &child))
			return;
	add_inlined_within(&child, search, depth + 1);
	if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
		add_inlined(&child, search->files, search->description);
}

/*
 * dwarf_getscopes() would not do. GCC describes a lambda or an OpenMP region inside the function
 * that defines it, which does not cover its addresses, and that search does not look there.
 */
static int search_function(Dwarf_Die *function, void *context)
{
	const struct inline_search *search = context;

	if (dwarf_haspc(function, search->address) <= 0)
		return DWARF_CB_OK;
	add_inlined_within(function, search, 0);
	return DWARF_CB_ABORT;
}

static uint64_t address_of(Dwarf_Lines *lines, size_t index)
{
	Dwarf_Addr address;

	return dwarf_lineaddr(dwarf_onesrcline(lines, index), &address) ? UINT64_MAX : address;
}

static void narrow_to_line(Dwarf_Die *unit, uint64_t address, struct tt_range *range)
{
	Dwarf_Lines *lines;
	size_t count, next;

	if (dwarf_getsrclines(unit, &lines, &count))
		return;
	next = tt_bisect(i, count, address_of(lines, i) <= address);
	tt_range_narrow(range, next ? address_of(lines, next - 1) : 0, address_of(lines, next));
}

static void read_lines(Dwarf *dwarf, uint64_t address, struct tt_description *description,
		       struct tt_range *range)
{
	struct inline_search search = { .address = address, .description = description };
	Dwarf_Line *line;
	Dwarf_Die unit;
	int number;

	if (!dwarf || !find_unit(dwarf, address, &unit))
		return;
	narrow_to_line(&unit, address, range);
	line = dwarf_getsrc_die(&unit, address);
	if (!line || dwarf_lineno(line, &number))
		return;
	set_source(description->lines, dwarf_linesrc(line, NULL, NULL), number);
	if (!dwarf_getsrcfiles(&unit, &search.files, NULL))
		dwarf_getfuncs(&unit, search_function, &search, 0);
}

static bool is_stub(const struct tt_binary *binary, uint64_t address, struct tt_range *range,
		    uint64_t *start)
{
	tt_vector_each(stubs, &binary->stub_ranges) {
		if (tt_range_holds(*stubs, address)) {
			tt_range_narrow(range, stubs->start, stubs->end);
			*start = stubs->start;
			return true;
		}
	}
	return false;
}

/*
 * The pages that were touched would add up to the whole file. They stay in the kernel's cache.
 * The section headers must be spared, since libelf may have rewritten them.
 */
static void let_pages_go(const struct tt_binary *binary)
{
	const Elf64_Ehdr *header = (const void *)binary->file.data;

	madvise((void *)binary->file.data, header->e_shoff - header->e_shoff % getpagesize(),
		MADV_DONTNEED);
}

/* Where the name of @symbol begins among the callees; @used if it is not there yet. */
static size_t find_callee(const struct tt_description *description, const char **symbols,
			  const char *symbol, size_t used)
{
	for (uint32_t i = 0; i < description->later_count; i++)
		if (symbols[i] == symbol)
			return description->later[i].callee;
	return used;
}

/* @address is the last byte of a call, so an instruction follows it. */
static void add_later_calls(struct tt_describer *describer, uint64_t address, uint64_t end,
			    struct tt_description *description)
{
	struct tt_binary *binary = describer->binary;
	const char *symbols[TT_MAX_LATER_CALLS] = { 0 };
	struct tt_unwind_rule rule = { 0 };
	struct tt_range ruled = { 0 };
	struct tt_instruction next;
	size_t used = 0;

	end = TT_MIN(end, address + MAX_LOOK_AHEAD);
	for (uint64_t at = address + 1; description->later_count < TT_MAX_LATER_CALLS &&
					used + TT_NAME_ROOM <= TT_CALLEES_ROOM &&
					tt_decode(tt_binary_bytes(binary, at, PF_X), at, &next) &&
					(at += next.length) <= end;) {
		const char *symbol;
		size_t callee;

		if (next.flow != TT_FLOW_CALL)
			continue;
		if (!tt_range_holds(ruled, at - 1)) {
			ruled = (struct tt_range){ 0, UINT64_MAX };
			rule = tt_rule_from_table(describer->frames, at - 1, &ruled);
		}
		if (rule.origin != TT_RULE_OF_TABLE)
			return;
		symbol = import_called(binary, at);
		callee = find_callee(description, symbols, symbol, used);
		if (callee == used) {
			set_name(description->callees + used, symbol);
			used += strlen(description->callees + used) + 1;
		}
		symbols[description->later_count] = symbol;
		description->later[description->later_count++] =
			(struct tt_later_call){ rule, at - 1 - address, callee };
	}
}

static bool is_asked_again(struct tt_describer *describer, uint64_t function)
{
	uint64_t *recent = &describer->recent[function % RECENT_FUNCTIONS], before = *recent;

	*recent = function;
	return before == function;
}

void tt_describe(struct tt_describer *describer, uint64_t file_offset, unsigned int question,
		 struct tt_description *description)
{
	struct tt_binary *binary = describer->binary;
	struct tt_range range = { 0, UINT64_MAX };
	struct tt_unwind_record record = { 0 };
	struct tt_enclosing function = { 0 };
	bool recorded;
	uint64_t address;

	*description =
		(struct tt_description){ .start = file_offset, .end = file_offset + 1, .count = 1 };
	memcpy(description->build_id, describer->build_id, TT_BUILD_ID_ROOM);
	description->has_lines = !!tt_binary_section_named(binary, ".debug_line");
	if (tt_binary_find_address(binary, file_offset, PF_X, &address))
		return;
	if (question & TT_OF_CALL) {
		description->ends_call = tt_follows_call(code_around(binary, address), address + 1);
		set_name(description->callee, import_called(binary, address + 1));
	}
	recorded = !tt_unwind_find(binary, address, &record);
	description->rule =
		find_rule(describer, address, question, recorded && is_silent(&record), &range);
	/* Each later call gets a rule of its own. */
	if (question & TT_OF_CALL)
		range = (struct tt_range){ 0, UINT64_MAX };
	if (!recorded)
		record.range.start = record.range.end <= address ? record.range.end : 0;
	record.range.start = TT_MAX(record.range.start, code_around(binary, address).address);
	description->stub = is_stub(binary, address, &range, &function.start);
	if (!description->stub)
		function = tt_function_at(&describer->functions, binary, address,
					  record.range.start, &range);
	description->function_offset = file_offset - (address - function.start);
	snprintf(description->symbol, TT_SYMBOL_ROOM, "%s", function.symbol ?: "");
	read_lines(describer->dwarf, address, description, &range);
	set_name(description->lines[description->count - 1].function,
		 description->stub ? "[linker stub]" : function.symbol);
	if (question & TT_OF_CALL) {
		if (description->ends_call && description->rule.origin == TT_RULE_OF_TABLE &&
		    recorded && !is_silent(&record) && tt_range_holds(range, address) &&
		    is_asked_again(describer, function.start))
			add_later_calls(describer, address, TT_MIN(range.end, record.range.end),
					description);
	} else if (tt_range_holds(range, address)) {
		description->start = file_offset - TT_MIN(address - range.start, file_offset);
		description->end = file_offset + (range.end - address);
	}
	/* The first answers build the indexes, which touches most. */
	if (binary->file.size > LARGE_FILE &&
	    (++describer->answered < ANSWERS_A_SWEEP || describer->answered % ANSWERS_A_SWEEP == 0))
		let_pages_go(binary);
}

void tt_describer_close(struct tt_describer **describer)
{
	if (!*describer)
		return;
	tt_function_index_clear(&(*describer)->functions);
	dwarf_end((*describer)->dwarf);
	if ((*describer)->frames)
		dwarf_cfi_end((*describer)->frames);
	tt_binary_close(&(*describer)->binary);
	tt_free(describer);
}
