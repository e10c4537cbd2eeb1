/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/text.h"

#include <stdio.h>
#include <string.h>

struct range {
	uint32_t first, last;
};

static bool within(uint32_t code, const struct range *ranges, size_t count)
{
	for (size_t index = 0; index < count; index++)
		if (code >= ranges[index].first && code <= ranges[index].last)
			return true;
	return false;
}

uint32_t tt_text_next(const char **text)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)(*text)++;
	uint32_t code = bytes[0];
	size_t length;

	if (code < 0x80)
		return code;
	if (code < 0xc0 || code >= 0xf8)
		return TT_NOT_UTF8;
	length = 2 + (code >= 0xe0) + (code >= 0xf0);
	code &= 0x7f >> length;
	for (size_t index = 1; index < length; index++) {
		if ((bytes[index] & 0xc0) != 0x80)
			return TT_NOT_UTF8;
		code = code << 6 | (bytes[index] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return TT_NOT_UTF8;
	*text += length - 1;
	return code;
}

bool tt_text_is_control(uint32_t code)
{
	static const struct range controls[] = {
		{ 0x0000, 0x001f }, /* C0 */
		{ 0x007f, 0x009f }, /* delete, and C1 */
		{ 0x061c, 0x061c }, /* a mark of direction */
		{ 0x200b, 0x200f }, /* zero widths, and marks of direction */
		{ 0x2028, 0x202e }, /* line separators, and overrides of direction */
		{ 0x2066, 0x2069 }, /* isolates of direction */
	};

	return within(code, controls, TT_ARRAY_SIZE(controls));
}

static char *escape(const char *text)
{
	char *safe = calloc(strlen(text) + 1, strlen("\\x00"));
	char *out = safe;

	while (safe && *text) {
		const char *start = text;
		uint32_t code = tt_text_next(&text);

		if (code != TT_NOT_UTF8 && !tt_text_is_control(code))
			out = mempcpy(out, start, text - start);
		else if (text - start == 1)
			out += sprintf(out, "\\x%02x", (unsigned char)*start);
		else
			out += sprintf(out, "\\u%04x", code);
	}
	return safe;
}

char *tt_text_vsafe(const char *format, va_list arguments)
{
	char *text, *safe;

	if (vasprintf(&text, format, arguments) < 0)
		return NULL;
	safe = escape(text);
	free(text);
	return safe;
}

char *tt_text_safe(const char *format, ...)
{
	return TT_SAFE_ARGUMENTS(format);
}

/* wcwidth() needs a UTF-8 locale, which root often lacks. These are the large blocks. */
static size_t columns_of(uint32_t code)
{
	static const struct range wide[] = {
		{ 0x1100, 0x115f }, { 0x2e80, 0xa4cf }, { 0xac00, 0xd7a3 },   { 0xf900, 0xfaff },
		{ 0xfe30, 0xfe6f }, { 0xff00, 0xff60 }, { 0x1f300, 0x1faff }, { 0x20000, 0x3fffd },
	};

	return 1 + within(code, wide, TT_ARRAY_SIZE(wide));
}

size_t tt_text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += columns_of(tt_text_next(&text));
	return width;
}

size_t tt_text_fit(const char *text, size_t columns)
{
	const char *end = text;

	for (const char *next = text; *next; end = next) {
		size_t width = columns_of(tt_text_next(&next));

		if (width > columns)
			break;
		columns -= width;
	}
	return end - text;
}

static bool is_before_unit(const char *space)
{
	static const char *const units[] = {
		"ns", "us", "ms", "s", "B", "KiB", "MiB", "GiB", "TiB"
	};
	size_t length = strcspn(space + 1, " ,.:;)/");

	for (size_t index = 0; index < sizeof(units) / sizeof(*units); index++)
		if (strlen(units[index]) == length && !strncmp(space + 1, units[index], length))
			return space[-1] >= '0' && space[-1] <= '9';
	return false;
}

size_t tt_text_fit_words(const char *text, size_t columns)
{
	size_t length = tt_text_fit(text, columns);
	const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

	if (space && space != text && is_before_unit(space))
		space = memrchr(text, ' ', space - text) ?: space;
	return space && space != text ? (size_t)(space - text) : length;
}
