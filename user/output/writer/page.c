/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/writer/page.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "base/units.h"

#define NARROWEST 60 /* below that, the terminal's own wrapping does less harm */
#define DOTS " ..."

struct tt_page tt_page_on(FILE *stream)
{
	const char *refusal = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");
	bool unwanted = (refusal && *refusal) || (terminal && !strcmp(terminal, "dumb"));
	struct winsize size;

	return (struct tt_page){
		.stream = stream,
		.terminal_width = ioctl(fileno(stream), TIOCGWINSZ, &size) ? 0 : size.ws_col,
		.colour = !unwanted && isatty(fileno(stream)),
	};
}

size_t tt_page_width(const struct tt_page *page)
{
	return TT_MIN(TT_MAX(page->terminal_width ?: TT_PAGE_WIDTH, NARROWEST), TT_PAGE_WIDTH);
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
	if (page->started && !page->dense)
		fputc('\n', page->stream);
}

void tt_page_item(struct tt_page *page, enum tt_style style, const char *label, const char *format,
		  ...)
{
	tt_autofree char *text = TT_SAFE_ARGUMENTS(format);
	const char *rest = text ?: "";
	size_t margin = strlen(label), room = tt_page_width(page) - margin;

	page->out_of_memory |= !text;
	tt_page_put(page, style ?: TT_STYLE_STRONG, label, margin);
	for (size_t line = 1;; line++) {
		bool clips = line == page->most_lines && tt_text_width(rest) > room;
		size_t length = tt_text_fit_words(rest, room - (clips ? strlen(DOTS) : 0));

		tt_page_put(page, style, rest, length);
		fputs(clips ? DOTS "\n" : "\n", page->stream);
		page->clipped |= clips;
		rest += length + strspn(rest + length, " ");
		if (clips || !*rest)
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
