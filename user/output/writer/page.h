/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Headings, paragraphs and colours, for text that people read. */
#pragma once

#include <stdio.h>

#include "base/common.h"

#define TT_PAGE_WIDTH 100 /* unless a terminal is narrower */
#define TT_INDENT 2

enum tt_style {
	TT_STYLE_PLAIN,
	TT_STYLE_STRONG,
	TT_STYLE_FAINT,
	TT_STYLE_CAUTION,
	TT_STYLE_ALARM,
};

/* Text for people. All that is formatted into it is made safe, so it may come from a target. */
struct tt_page {
	FILE *stream;
	size_t terminal_width; /* 0 if the stream is no terminal */
	size_t most_lines;     /* of one paragraph, which then ends in dots; 0 for no limit */
	bool clipped;	       /* that has happened */
	bool dense;	       /* it has no blank lines */
	bool colour;
	bool started;
	bool out_of_memory; /* some text is missing */
};

/* Has colour if @stream is a terminal, and the user has not said no. */
struct tt_page tt_page_on(FILE *stream);

size_t tt_page_width(const struct tt_page *page);

/* A wrapped paragraph that hangs from @label; the label's own spaces set the margin. */
void tt_page_item(struct tt_page *page, enum tt_style style, const char *label, const char *format,
		  ...) TT_PRINTF(4, 5);

/* Says how many of @count things were not shown, if any. */
void tt_page_more(struct tt_page *page, size_t shown, size_t count);

void tt_page_blank(struct tt_page *page);

/* Starts a section. */
#define tt_page_heading(page, ...) \
	(tt_page_blank(page), tt_page_item(page, TT_STYLE_STRONG, "", __VA_ARGS__))

/* For helpers that lay out text which is safe already. */
void tt_page_put(struct tt_page *page, enum tt_style style, const char *text, size_t length);

/* Adds @word to the comma-separated list in *@list, which starts as NULL and is to be freed. */
void tt_page_join(struct tt_page *page, char **list, const char *word);
