/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/data/references.h"

#include "arch/instruction.h"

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
