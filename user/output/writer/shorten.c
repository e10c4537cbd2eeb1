/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/writer/shorten.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define ELLIPSIS "..."
#define ANONYMOUS "(anonymous namespace)"
#define SHORTEST_FUNCTION 12 /* less would be a riddle */

static void erase(char *start, const char *end)
{
	memmove(start, end, strlen(end) + 1);
}

static bool ends_with(const char *text, const char *end, const char *suffix)
{
	size_t length = strlen(suffix);

	return (size_t)(end - text) >= length && !memcmp(end - length, suffix, length);
}

static void drop_parameters(char *text)
{
	size_t depth = 0, length;

	if (!strncmp(text, "void ", strlen("void ")))
		erase(text, text + strlen("void "));
	length = strlen(text);
	while (length && (depth || text[length - 1] == ')')) {
		length--;
		depth += (text[length] == ')') - (text[length] == '(');
		if (!depth && length && text[length - 1] != ' ')
			text[length] = '\0';
		if (!depth)
			return;
	}
}

static void drop_namespaces(char *text, size_t columns)
{
	for (char *at = text; tt_text_width(text) > columns && (at = strstr(at, "::"));) {
		char *start = ends_with(text, at, ANONYMOUS) ? at - strlen(ANONYMOUS) : at;

		while (start > text && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
			start--;
		/* By custom a class has a capital, and it may say more than its method does. */
		if (start == at || isupper((unsigned char)*start)) {
			at += strlen("::");
			continue;
		}
		erase(start, at + strlen("::"));
		at = start;
	}
}

/* Where "file:line" ends in "file:line (function)", or NULL. */
static char *end_of_place(const char *text)
{
	if (!ends_with(text, strchr(text, '\0'), ")"))
		return NULL;
	for (char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
		char *end = colon + 1 + strspn(colon + 1, "0123456789");

		if (end > colon + 1 && !strncmp(end, " (", 2))
			return end;
	}
	return NULL;
}

/* Where the function ends in "function (module)", or NULL. */
static char *start_of_module(const char *text)
{
	char *open = strrchr(text, '(');

	return open && open > text && open[-1] == ' ' && ends_with(text, strchr(text, '\0'), ")")
		       ? open - 1
		       : NULL;
}

/* A path tells most by its end, and a template by its start. Other names differ at either end. */
static void cut(char *text, size_t columns)
{
	size_t kept = columns - TT_MIN(columns, strlen(ELLIPSIS));
	size_t tail_width = strchr(text, '<') ? 0 : strchr(text, '/') ? kept : kept / 3;
	char *gap = text + tt_text_fit(text, kept - tail_width);
	const char *tail;

	if (tt_text_width(text) <= columns)
		return;
	tail = text + tt_text_fit(text, tt_text_width(text) - tail_width);
	if (tt_text_width(tail) > tail_width)
		tt_text_next(&tail);
	erase(gap + columns - kept, tail);
	memset(gap, '.', columns - kept);
}

/* As in "mm(float32 2x3, float32 3x4)". In C++ no number follows a type. */
static bool has_sizes(const char *text)
{
	for (const char *at = strchr(text, '('); at && (at = strchr(at + 1, ' '));)
		if (isalnum((unsigned char)at[-1]) && isdigit((unsigned char)at[1]))
			return true;
	return false;
}

/* An op's inputs are all that tells its rows apart, so they stay. */
static void abbreviate_name(char *text, size_t columns)
{
	if (tt_text_width(text) > columns && strpbrk(text, "<(") && !has_sizes(text)) {
		drop_parameters(text);
		drop_namespaces(text, columns);
	}
}

static void shorten_name(char *text, size_t columns)
{
	abbreviate_name(text, columns);
	/* An op's namespace is its runtime's name. */
	drop_namespaces(text, columns);
	cut(text, columns);
}

/* Applies @shorten to the part from @start to @end, which gets what the rest leaves of @columns. */
static void shorten_part(char *text, char *start, char *end, size_t columns,
			 void (*shorten)(char *text, size_t columns))
{
	size_t excess = tt_text_width(text) - TT_MIN(columns, tt_text_width(text));
	char next = *end, *new_end;

	*end = '\0';
	shorten(start, tt_text_width(start) - TT_MIN(excess, tt_text_width(start)));
	new_end = strchr(start, '\0');
	*end = next;
	erase(new_end, end);
}

void tt_abbreviate(char *text, size_t columns)
{
	char *place = end_of_place(text), *module = start_of_module(text);

	if (place)
		shorten_part(text, place + strlen(" ("), strrchr(text, ')'), columns,
			     abbreviate_name);
	else
		shorten_part(text, text, module ?: strchr(text, '\0'), columns, abbreviate_name);
}

void tt_shorten(char *text, size_t columns)
{
	char *place = end_of_place(text), *module = start_of_module(text);

	if (tt_text_width(text) <= columns)
		return;
	if (place && tt_place_width(text) + strlen(" ()") + SHORTEST_FUNCTION <= columns) {
		shorten_part(text, place + strlen(" ("), strrchr(text, ')'), columns, shorten_name);
	} else if (place) {
		*place = '\0';
		shorten_part(text, text, strrchr(text, ':'), columns, cut);
	} else if (module && tt_text_width(module) + SHORTEST_FUNCTION <= columns) {
		shorten_part(text, text, module, columns, shorten_name);
	} else {
		*(module ?: strchr(text, '\0')) = '\0';
		shorten_name(text, columns);
	}
}

size_t tt_place_width(const char *text)
{
	const char *end = end_of_place(text);

	return end ? tt_text_width(text) - tt_text_width(end) : 0;
}
