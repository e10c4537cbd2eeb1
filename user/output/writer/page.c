/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/writer/page.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

struct tt_page tt_page_on(FILE *stream)
{
	const char *refusal = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");
	bool unwanted = (refusal && *refusal) || (terminal && !strcmp(terminal, "dumb"));

	return (struct tt_page){ .stream = stream, .colour = !unwanted && isatty(fileno(stream)) };
}

void tt_page_put(struct tt_page *page, enum tt_style style, const char *text, size_t length)
{
	static const char *const codes[] = {
		[TT_STYLE_STRONG] = "1",
		[TT_STYLE_FAINT] = "2",
		[TT_STYLE_CAUTION] = "33",
		[TT_STYLE_ALARM] = "1;31",
	};

	if (page->colour && codes[style] && length)
		fprintf(page->stream, "\033[%sm%.*s\033[0m", codes[style], (int)length, text);
	else
		fwrite(text, 1, length, page->stream);
	page->started = true;
}

void tt_page_blank(struct tt_page *page)
{
	if (page->started)
		fputc('\n', page->stream);
}

void tt_page_item(struct tt_page *page, enum tt_style style, const char *label, const char *format,
		  ...)
{
	tt_autofree char *text = TT_SAFE_ARGUMENTS(format);
	const char *rest = text ?: "";
	size_t margin = strlen(label);

	page->out_of_memory |= !text;
	tt_page_put(page, style ?: TT_STYLE_STRONG, label, margin);
	for (;;) {
		size_t length = tt_text_fit_words(rest, TT_PAGE_WIDTH - margin);

		tt_page_put(page, style, rest, length);
		fputc('\n', page->stream);
		rest += length + strspn(rest + length, " ");
		if (!*rest)
			return;
		fprintf(page->stream, "%*s", (int)margin, "");
	}
}

void tt_page_more(struct tt_page *page, size_t shown, size_t count)
{
	if (count > shown)
		tt_page_item(page, TT_STYLE_FAINT, "  ", "and %s more (see --json)",
			     tt_format_count(count - shown).text);
}

void tt_page_join(struct tt_page *page, char **list, const char *word)
{
	char *longer;

	if (asprintf(&longer, "%s%s%s", *list ?: "", *list ? ", " : "", word) < 0) {
		page->out_of_memory = true;
		return;
	}
	free(*list);
	*list = longer;
}
