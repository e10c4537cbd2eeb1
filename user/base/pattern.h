/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Matches patterns whose one wildcard, '*', stands for the shortest run of characters that fits.
 * Unlike fnmatch(), a match says what each star stood for, and brackets are plain characters.
 */
#pragma once

#include "base/common.h"

#define TT_MAX_STARS 9

struct tt_match {
	struct {
		const char *start;
		size_t length;
	} stars[TT_MAX_STARS];
	const char *file; /* may be set afterwards, for "$f" */
};

/* Whether @file is named by its content, as a compiler names the libraries that it builds. */
bool tt_is_named_by_hash(const char *file);

/* @match may be NULL. */
bool tt_pattern_match(const char *pattern, const char *text, struct tt_match *match);

/*
 * Copies @form, cut to fit @size. "$1" to "$9" stand for what those stars matched, and "$f" for the
 * start of the file's name.
 */
void tt_pattern_expand(const char *form, const struct tt_match *match, char *out, size_t size);
