/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Strings from a target are bytes of its choosing. These make them fit to be shown. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/common.h"

#define TT_NOT_UTF8 UINT32_MAX

/* Takes one character off *@text, or else one byte, and returns its code or TT_NOT_UTF8. */
uint32_t tt_text_next(const char **text);

/* Whether a terminal would act on the character, or reorder the line for it, and not show it. */
bool tt_text_is_control(uint32_t code);

/*
 * Formats, then spells out controls and bytes that are not UTF-8, as "\x1b" or "\u202e".
 * Returns a string to free, or NULL when memory runs out.
 */
char *tt_text_safe(const char *format, ...) TT_PRINTF(1, 2);
char *tt_text_vsafe(const char *format, va_list arguments) TT_PRINTF(1, 0);

/* The same for the arguments of a function like printf(), whose last named one is @format. */
#define TT_SAFE_ARGUMENTS(format)                          \
	({                                                 \
		va_list arguments_;                        \
		char *safe_;                               \
		va_start(arguments_, format);              \
		safe_ = tt_text_vsafe(format, arguments_); \
		va_end(arguments_);                        \
		safe_;                                     \
	})

/* Formats onto the end of the string in @array, as far as it fits. */
#define tt_text_append(array, ...) \
	snprintf((array) + strlen(array), sizeof(array) - strlen(array), __VA_ARGS__)

/* The columns that a safe string takes on a terminal, whatever the locale. */
size_t tt_text_width(const char *text);

/* The length in bytes of the longest start of @text that fits in @columns. */
size_t tt_text_fit(const char *text, size_t columns);

/*
 * The same, up to the last space that fits, unless the first word is longer than the line. A figure
 * stays with its unit.
 */
size_t tt_text_fit_words(const char *text, size_t columns);
