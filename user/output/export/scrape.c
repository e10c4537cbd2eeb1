/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/export/scrape.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

static void introduce(FILE *stream, const struct tt_metric *metric)
{
	const char *suffix = strrchr(metric->name, '_') ?: "";
	const char *more = metric->section ? strstr(metric->help, ". ") : NULL;
	int length = more ? more + 1 - metric->help : (int)strlen(metric->help);

	fprintf(stream, "# HELP tensortap_%s %.*s\n", metric->name, length, metric->help);
	fprintf(stream, "# TYPE tensortap_%s %s\n", metric->name,
		metric->type ?: (strcmp(suffix, "_total") ? "gauge" : "counter"));
}

/*
 * Controls and bytes that are not UTF-8 are spelt out, as "\x1b". So is a backslash that would read
 * as such a spelling: two names must never come to one label, or a scrape would have twins.
 */
static void put_text(FILE *stream, const char *text)
{
	while (*text) {
		const char *start = text;
		uint32_t code = tt_text_next(&text);

		if (code == TT_NOT_UTF8 || tt_text_is_control(code) ||
		    (code == '\\' && *text == 'x')) {
			for (; start < text; start++)
				fprintf(stream, "\\\\x%02x", (unsigned char)*start);
			continue;
		}
		if (code == '\\' || code == '"')
			fputc('\\', stream);
		fwrite(start, 1, text - start, stream);
	}
}

void tt_scrape_label(struct tt_scrape *page, const char *name, const char *value)
{
	fprintf(page->stream, ",%s=\"", name);
	put_text(page->stream, value);
	fputc('"', page->stream);
}

void tt_scrape_begin(struct tt_scrape *page, const char *suffix)
{
	const struct tt_metric *metric = page->metric;
	const struct tt_process_metrics *process = page->process;

	if (!page->introduced)
		introduce(page->stream, metric);
	page->introduced = true;
	fprintf(page->stream, "tensortap_%s%s", metric->name, suffix);
	if (!process)
		return;
	fprintf(page->stream, "{pid=\"%u\"", process->pid);
	tt_scrape_label(page, "process", process->name);
	tt_scrape_label(page, "container_id", process->container);
	tt_scrape_label(page, "runtime", process->runtimes);
}

void tt_scrape_end_count(struct tt_scrape *page, uint64_t count)
{
	fprintf(page->stream, "%s %" PRIu64 "\n", page->process ? "}" : "", count);
}

void tt_scrape_put_seconds(FILE *stream, uint64_t nanoseconds)
{
	fprintf(stream, "%" PRIu64 ".%09" PRIu64, nanoseconds / TT_SECOND, nanoseconds % TT_SECOND);
}

void tt_scrape_end(struct tt_scrape *page, uint64_t figure)
{
	if (!strstr(page->metric->name, "_seconds")) {
		tt_scrape_end_count(page, figure);
		return;
	}
	fputs(page->process ? "} " : " ", page->stream);
	tt_scrape_put_seconds(page->stream, figure);
	fputc('\n', page->stream);
}
