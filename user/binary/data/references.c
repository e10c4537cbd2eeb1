/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/data/references.h"

#include "arch/instruction.h"
#include "arch/spinning.h"

#define MAX_PAUSE_FUNCTION 256 /* bytes */
#define MAX_PAUSE_FUNCTIONS 16

/* Decoding a whole library takes seconds, so these are only bytes that look like such a load. */
static int index_loads(struct tt_binary *binary)
{
	if (binary->has_loads)
		return 0;
	tt_vector_each(section, &binary->sections) {
		struct tt_address_load load;
		size_t offset = 0;

		if (!(section->header.sh_flags & SHF_EXECINSTR))
			continue;
		for (; tt_skip_to_address_load(section->bytes, &offset, &load.target); offset++) {
			load.address = section->header.sh_addr + offset;
			load.target += section->header.sh_addr;
			if (tt_vector_push(&binary->loads, load))
				return -ENOMEM;
		}
	}
	binary->has_loads = true;
	return 0;
}

static bool starts_instruction(const struct tt_binary *binary, uint64_t function, uint64_t address)
{
	struct tt_instruction instruction;

	while (function < address &&
	       tt_decode(tt_binary_bytes(binary, function, PF_X), function, &instruction))
		function += instruction.length;
	return function == address;
}

int tt_binary_find_references(struct tt_binary *binary, uint64_t start, uint64_t end,
			      tt_reference_visitor *visit, void *context)
{
	if (index_loads(binary))
		return -ENOMEM;
	tt_vector_each(load, &binary->loads) {
		struct tt_unwind_record record;
		int result;

		if (load->target < start || load->target >= end)
			continue;
		result = tt_unwind_find(binary, load->address, &record);
		if (!result && starts_instruction(binary, record.range.start, load->address))
			result = visit(context, &record, load->target);
		if (result && result != -ENOENT)
			return result;
	}
	return 0;
}

static int note_user(void *context, const struct tt_unwind_record *code, uint64_t target)
{
	uint64_t *function = context;
	struct tt_rule_cursor cursor;

	(void)target;
	tt_rule_cursor_start(&cursor, code);
	if (!tt_rule_is_of_entry(tt_rule_at(&cursor, code->range.start)))
		return 0;
	if (*function && *function != code->range.start)
		return -ENOTUNIQ;
	*function = code->range.start;
	return 0;
}

/* A linker stores a string that ends another only once, so anything may come before it. */
static int search_section(struct tt_binary *binary, const struct tt_section *section,
			  const char *text, uint64_t *function)
{
	const uint8_t *rest = section->bytes.data, *end = rest + section->bytes.size;
	int result = 0;

	for (; !result && (rest = memmem(rest, end - rest, text, strlen(text) + 1)); rest++) {
		uint64_t address = section->header.sh_addr + (rest - section->bytes.data);

		result = tt_binary_find_references(binary, address, address + 1, note_user,
						   function);
	}
	return result;
}

int tt_binary_find_user_of_string(struct tt_binary *binary, const char *text, uint64_t *function)
{
	int result = 0;

	*function = 0;
	tt_vector_each(section, &binary->sections)
		if (!result && !strcmp(section->name, ".rodata"))
			result = search_section(binary, section, text, function);
	return result || *function ? result : -ENOENT;
}

struct spinner_search {
	struct tt_binary *binary;
	tt_symbol_visitor *visit;
	void *context;
	uint64_t pausers[MAX_PAUSE_FUNCTIONS];
	size_t pauser_count;
};

static int visit_spinner(struct spinner_search *search, uint64_t address, bool is_pause)
{
	struct tt_unwind_record code;
	int result = tt_unwind_find(search->binary, address, &code);

	if (result || !starts_instruction(search->binary, code.range.start, address))
		return result == -ENOENT ? 0 : result;
	if (is_pause && code.range.end - code.range.start <= MAX_PAUSE_FUNCTION &&
	    search->pauser_count < MAX_PAUSE_FUNCTIONS)
		search->pausers[search->pauser_count++] = code.range.start;
	return search->visit(search->context, &(struct tt_symbol){ "", code.range.start, NULL });
}

int tt_binary_find_spinners(struct tt_binary *binary, tt_symbol_visitor *visit, void *context)
{
	const struct tt_section *text = tt_binary_section_named(binary, ".text");
	struct spinner_search search = { .binary = binary, .visit = visit, .context = context };
	uint64_t target;
	int result = 0;

	if (!text)
		return 0;
	for (size_t at = 0; !result && tt_skip_to_pause(text->bytes, &at); at++)
		result = visit_spinner(&search, text->header.sh_addr + at, true);
	for (size_t at = 0;
	     !result && search.pauser_count && tt_skip_to_call(text->bytes, &at, &target); at++)
		for (size_t i = 0; !result && i < search.pauser_count; i++)
			if (text->header.sh_addr + target == search.pausers[i])
				result = visit_spinner(&search, text->header.sh_addr + at, false);
	return result;
}
