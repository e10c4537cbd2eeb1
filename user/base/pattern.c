/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/pattern.h"

#include <string.h>

#define FILE_PREFIX 8 /* enough to tell hashes apart */
#define LEAST_HASH 32

bool tt_is_named_by_hash(const char *file)
{
	size_t length = strspn(file, "0123456789abcdefghijklmnopqrstuvwxyz");

	return length >= LEAST_HASH && file[length] == '.';
}

bool tt_pattern_match(const char *pattern, const char *text, struct tt_match *match)
{
	size_t length = strcspn(pattern, "*");
	const char *end;

	if (strncmp(pattern, text, length) != 0)
		return false;
	if (match)
		*match = (struct tt_match){ 0 };
	pattern += length;
	text += length;
	end = text + strlen(text);

	/* A literal taken at its first place never spoils a later one: no backtracking. */
	for (size_t star = 0; *pattern; star++) {
		const char *found;

		length = strcspn(++pattern, "*");
		if (length > (size_t)(end - text))
			return false;
		if (pattern[length])
			found = memmem(text, end - text, pattern, length);
		else
			found = memcmp(end - length, pattern, length) ? NULL : end - length;
		if (!found)
			return false;
		if (match && star < TT_MAX_STARS) {
			match->stars[star].start = text;
			match->stars[star].length = found - text;
		}
		pattern += length;
		text = found + length;
	}
	return text == end;
}

void tt_pattern_expand(const char *form, const struct tt_match *match, char *out, size_t size)
{
	size_t used = 0;

	for (; *form; form++) {
		const char *piece = form;
		size_t length = 1;

		if (form[0] == '$' && form[1] >= '1' && form[1] <= '9') {
			form++;
			piece = match->stars[*form - '1'].start;
			length = match->stars[*form - '1'].length;
		} else if (form[0] == '$' && form[1] == 'f' && match->file) {
			form++;
			piece = match->file;
			length = TT_MIN(strcspn(piece, "."), (size_t)FILE_PREFIX);
		}
		length = TT_MIN(length, size - 1 - used);
		if (length)
			memcpy(out + used, piece, length);
		used += length;
	}
	out[used] = '\0';
}
