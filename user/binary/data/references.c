/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/data/references.h"

#include "arch/instruction.h"
#include "binary/elf/eh_frame.h"
#include "binary/elf/file.h"

struct string_search {
	struct tt_binary *binary;
	uint64_t function;
};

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
			result = visit(context, record.range.start, load->target);
		if (result && result != -ENOENT)
			return result;
	}
	return 0;
}

static int note_user(void *context, uint64_t function, uint64_t target)
{
	struct string_search *search = context;
	struct tt_unwind_record record;
	struct tt_rule_cursor cursor;
	int result = tt_unwind_find(search->binary, function, &record);

	(void)target;
	if (result)
		return result;
	tt_rule_cursor_start(&cursor, &record);
	if (!tt_rule_is_of_entry(tt_rule_at(&cursor, function)))
		return 0;
	if (search->function && search->function != function)
		return -ENOTUNIQ;
	search->function = function;
	return 0;
}

/* A linker stores a string that ends another only once, so anything may come before it. */
static int search_section(struct string_search *search, const struct tt_section *section,
			  const char *text)
{
	const uint8_t *rest = section->bytes.data, *end = rest + section->bytes.size;
	int result = 0;

	for (; !result && (rest = memmem(rest, end - rest, text, strlen(text) + 1)); rest++) {
		uint64_t address = section->header.sh_addr + (rest - section->bytes.data);

		result = tt_binary_find_references(search->binary, address, address + 1, note_user,
						   search);
	}
	return result;
}

int tt_binary_find_user_of_string(struct tt_binary *binary, const char *text, uint64_t *function)
{
	struct string_search search = { .binary = binary };
	int result = 0;

	tt_vector_each(section, &binary->sections)
		if (!result && !strcmp(section->name, ".rodata"))
			result = search_section(&search, section, text);
	*function = search.function;
	if (result)
		return result;
	return search.function ? 0 : -ENOENT;
}
