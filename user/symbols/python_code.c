/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/python_code.h"

#include <string.h>

/* The kinds of entry in a table of 3.11 and later: see CPython's notes on code objects. */
enum location {
	LOCATION_ONE_LINE = 10, /* and the next two, which add 1 and 2 to the line */
	LOCATION_NO_COLUMNS = 13,
	LOCATION_LONG,
	LOCATION_NONE,
};

#define STARTS_ENTRY 0x80
#define VARINT_GOES_ON 0x40
#define OLD_NO_LINE 0x80

static char *put_utf8(char *out, uint32_t point)
{
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	if (!point || point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) {
		*out = '?';
		return out + 1;
	}
	*out++ = (char)(more ? 0xff80 >> more | point >> 6 * more : point);
	while (more--)
		*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return out;
}

static char *decode(const struct tt_python_text *text)
{
	char utf8[2 * TT_MAX_PYTHON_TEXT + 1], *end = utf8;

	if (!text->size || text->size > TT_MAX_PYTHON_TEXT || !text->width || text->width > 4)
		return strdup("?");
	for (size_t at = 0; at + text->width <= text->size; at += text->width) {
		uint32_t point = 0;

		memcpy(&point, text->bytes + at, text->width);
		end = put_utf8(end, point);
	}
	return strndup(utf8, end - utf8);
}

int tt_code_init(struct tt_code *code, const struct tt_python_code *copy, size_t lines_size)
{
	*code = (struct tt_code){
		.name = decode(&copy->name),
		.file = decode(&copy->file),
		.first_line = copy->first_line,
		.minor = copy->minor,
		.lines = malloc(lines_size + 1),
		.lines_size = lines_size,
	};
	if (!code->name || !code->file || !code->lines)
		return -ENOMEM;
	memcpy(code->lines, copy->lines, lines_size);
	return 0;
}

/* 3.10: pairs of a length in bytes and a change of line. */
static int64_t line_by_pairs(const struct tt_code *code, int64_t instruction)
{
	int64_t line = code->first_line, end = 0;

	for (size_t at = 0; at + 1 < code->lines_size; at += 2) {
		uint8_t change = code->lines[at + 1];

		end += code->lines[at];
		if (change != OLD_NO_LINE)
			line += (int8_t)change;
		if (instruction < end)
			return change == OLD_NO_LINE ? 0 : line;
	}
	return 0;
}

/* False if the table ends within it. */
static bool add_varint(const struct tt_code *code, size_t at, int64_t *line)
{
	int64_t value = 0;

	for (int shift = 0; at < code->lines_size && shift < 36; at++, shift += 6) {
		value |= (int64_t)(code->lines[at] & (VARINT_GOES_ON - 1)) << shift;
		if (!(code->lines[at] & VARINT_GOES_ON)) {
			*line += value & 1 ? -(value >> 1) : value >> 1;
			return true;
		}
	}
	return false;
}

static int64_t line_by_locations(const struct tt_code *code, int64_t instruction)
{
	int64_t line = code->first_line, end = 0;

	for (size_t at = 0; at < code->lines_size; at++) {
		int head = code->lines[at], kind = head >> 3 & 15;

		if (!(head & STARTS_ENTRY))
			continue;
		if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG) {
			if (!add_varint(code, at + 1, &line))
				return 0;
		} else if (kind >= LOCATION_ONE_LINE && kind != LOCATION_NONE) {
			line += kind - LOCATION_ONE_LINE;
		}
		end += INT64_C(2) * ((head & 7) + 1);
		if (instruction < end)
			return kind == LOCATION_NONE ? 0 : line;
	}
	return 0;
}

uint32_t tt_code_line(const struct tt_code *code, int64_t instruction)
{
	int64_t line;

	if (instruction < 0)
		return code->first_line;
	line = code->minor == 10 ? line_by_pairs(code, instruction)
				 : line_by_locations(code, instruction);
	return line > 0 && line <= INT32_MAX ? line : 0;
}

void tt_code_clear(struct tt_code *code)
{
	tt_free(&code->name);
	tt_free(&code->file);
	tt_free(&code->lines);
}
