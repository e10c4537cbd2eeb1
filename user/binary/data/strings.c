/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/data/strings.h"

#include <ctype.h>

#include "arch/instruction.h"
#include "base/pattern.h"
#include "binary/elf/file.h"
#include "binary/elf/pointers.h"

#define MAX_INSTRUCTIONS 32
#define MAX_STRINGS 1024
#define MAX_LENGTH 127

/* The address that one entry of an array stands for, or 0. */
typedef uint64_t entry_reader(const struct tt_binary *binary, uint64_t table, size_t index);

/* A program at a fixed address needs no relocations. */
static uint64_t read_pointer(const struct tt_binary *binary, uint64_t table, size_t index)
{
	uint64_t place = table + index * sizeof(place), word;
	const struct tt_pointer *pointer = tt_pointer_at(&binary->pointers, place);

	if (pointer)
		return pointer->target;
	return tt_binary_read_word(binary, place, &word) ? word : 0;
}

/* In a library, clang turns an array of pointers into one of offsets from its start. */
static uint64_t read_offset(const struct tt_binary *binary, uint64_t table, size_t index)
{
	struct tt_bytes bytes = tt_binary_bytes(binary, table + index * sizeof(int32_t), PF_R);
	int32_t offset;

	if (bytes.size < sizeof(offset))
		return 0;
	memcpy(&offset, bytes.data, sizeof(offset));
	return offset ? table + offset : 0;
}

static const char *string_at(const struct tt_binary *binary, uint64_t address)
{
	struct tt_bytes bytes = tt_binary_bytes(binary, address, PF_R);
	size_t length = 0, limit = TT_MIN(bytes.size, MAX_LENGTH + 1);

	while (length < limit && isprint(bytes.data[length]))
		length++;
	if (!address || !length || length == limit || bytes.data[length])
		return NULL;
	return (const char *)bytes.data;
}

/* One string could be chance. */
static entry_reader *reader_for(const struct tt_binary *binary, uint64_t table)
{
	static entry_reader *const readers[] = { read_pointer, read_offset };

	for (size_t i = 0; table && i < TT_ARRAY_SIZE(readers); i++)
		if (string_at(binary, readers[i](binary, table, 0)) &&
		    string_at(binary, readers[i](binary, table, 1)))
			return readers[i];
	return NULL;
}

static uint64_t find_table(const struct tt_binary *binary, uint64_t address)
{
	for (size_t i = 0; i < MAX_INSTRUCTIONS; i++) {
		struct tt_bytes code = tt_binary_bytes(binary, address, PF_X);
		struct tt_instruction instruction;
		uint64_t table;

		if (!code.size || !tt_decode(code, address, &instruction) ||
		    instruction.flow == TT_FLOW_RETURN)
			break;
		table = instruction.reference == TT_REFERENCE_ADDRESS
				? instruction.target
				: tt_decode_effects(code).fixed_array;
		if (reader_for(binary, table))
			return table;
		if (instruction.flow != TT_FLOW_JUMP)
			address += instruction.length;
		else if (instruction.reference == TT_REFERENCE_CODE)
			address = instruction.target;
		else
			break;
	}
	return 0;
}

int tt_binary_read_table(struct tt_binary *binary, uint64_t function, tt_string_visitor *visit,
			 void *context)
{
	int result = tt_read_pointers(binary);
	uint64_t table = result ? 0 : find_table(binary, function);
	entry_reader *read_entry = reader_for(binary, table);

	if (!read_entry)
		return result ?: -ENOENT;
	for (size_t i = 0; result >= 0 && i < MAX_STRINGS; i++) {
		const char *string = string_at(binary, read_entry(binary, table, i));

		if (!string)
			break;
		result = visit(context, string);
	}
	return TT_MIN(result, 0);
}

static const char *longest_literal(const char *pattern, size_t *longest)
{
	const char *literal = pattern;

	*longest = 0;
	while (*pattern) {
		size_t length = strcspn(pattern, "*");

		if (length > *longest) {
			literal = pattern;
			*longest = length;
		}
		pattern += length ?: 1;
	}
	return literal;
}

static bool is_text(char character)
{
	return !iscntrl((unsigned char)character) || isspace((unsigned char)character);
}

static int find_strings_in(struct tt_bytes bytes, const char *pattern, tt_string_visitor *visit,
			   void *context)
{
	const char *rest = (const char *)bytes.data, *end = rest + bytes.size;
	size_t length;
	const char *literal = longest_literal(pattern, &length);

	while (rest < end) {
		const char *start = memmem(rest, end - rest, literal, length);
		const char *terminator = start ? memchr(start, '\0', end - start) : NULL;

		if (!terminator)
			break;
		/* Other constants lie between strings, so a NUL need not come before one. */
		while (start > rest && is_text(start[-1]))
			start--;
		if (*start && tt_pattern_match(pattern, start, NULL)) {
			int result = visit(context, start);

			if (result < 0)
				return result;
		}
		rest = terminator + 1;
	}
	return 0;
}

int tt_binary_find_strings(struct tt_binary *binary, const char *pattern, tt_string_visitor *visit,
			   void *context)
{
	tt_vector_each(section, &binary->sections) {
		int result;

		if (!tt_pattern_match(".rodata*", section->name, NULL) &&
		    !tt_pattern_match(".lrodata*", section->name, NULL))
			continue;
		result = find_strings_in(section->bytes, pattern, visit, context);
		if (result)
			return result;
	}
	return 0;
}
