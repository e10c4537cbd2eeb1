/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Nothing from the target becomes markup. It stays in JSON, where no '<' is left that could end
 * the element, and the script makes text nodes of it.
 */
#include "output/html/html.h"

#include "output/html/lists.h"
#include "output/html/memory.h"
#include "output/html/memory_tables.h"
#include "output/html/time.h"
#include "output/json/report.h"
#include "output/text/report.h"

#define SHOWN_NAMES 500
#define SHOWN_ROWS 50
#define SHOWN_FINDINGS 12
#define SHOWN_SPANS 200

static const char template[] = {
#include "report_page.inc"
	0
};

static const char placeholder[] = "@DATA@";

/* The page holds a report.json of the rows that it shows, and "listed" has their full counts. */
static struct tt_report abridge(struct tt_json *json, const struct tt_report *report)
{
	struct tt_report shown = {
		.summary = report->summary,
		.quality = report->quality,
		.incomplete = report->incomplete,
		.past_limits = report->past_limits,
		.command = report->command,
		.recorder = report->recorder,
		.budget = report->budget,
		.sampling = report->sampling,
		.resident_total = report->resident_total,
		.op_level = report->op_level,
		.unlisted_processes = report->unlisted_processes,
	};

	memcpy(shown.coverage, report->coverage, sizeof(shown.coverage));
	memcpy(shown.domains, report->domains, sizeof(shown.domains));
	shown.budget.cuts.count = 0;
	tt_json_object(json, "listed");
#define KEEP(list, most)                                                             \
	(tt_json_number(json, #list, report->list.count), shown.list = report->list, \
	 shown.list.count = TT_MIN(report->list.count, most))
	KEEP(captures, TT_MAX_ROWS);
	KEEP(marks, SHOWN_SPANS);
	KEEP(processes, SHOWN_ROWS);
	KEEP(steps, SHOWN_ROWS);
	KEEP(ops, SHOWN_NAMES);
	KEEP(sampled_ops, SHOWN_NAMES);
	KEEP(kernels, SHOWN_NAMES);
	KEEP(resident_readings, SHOWN_ROWS);
	KEEP(heaps, SHOWN_ROWS);
	KEEP(blind_intervals, SHOWN_SPANS);
	KEEP(gaps, SHOWN_ROWS);
	KEEP(stack_notes, SHOWN_ROWS);
	KEEP(findings, SHOWN_FINDINGS);
	KEEP(checks, SHOWN_ROWS);
#undef KEEP
	tt_json_end_object(json);
	return shown;
}

/* Of all captures, since their list may be cut. */
static void write_window(struct tt_json *json, const char *key, const struct tt_report *report)
{
	size_t count = report->captures.count;
	uint64_t seen = 0;

	tt_vector_each(capture, &report->captures)
		seen += capture->end_ns - capture->start_ns;
	tt_json_row(json, key);
	tt_json_number(json, "start_ns", count ? report->captures.items[0].start_ns : 0);
	tt_json_number(json, "end_ns", count ? tt_vector_last(&report->captures)->end_ns : 0);
	tt_json_number(json, "seen_ns",
		       report->budget.unlisted_captures ? report->budget.seen_ns : seen);
	tt_json_number(json, "captures", count + report->budget.unlisted_captures);
	tt_json_end_object(json);
}

/* By lines, since the script spells out every control. The text bounds its own lists. */
static int write_text(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_autofree char *text = NULL;
	size_t size;
	FILE *buffer = open_memstream(&text, &size);
	struct tt_page page;
	bool failed;

	if (!buffer)
		return -ENOMEM;
	page = tt_page_on(buffer);
	tt_report_write_text(&page, report);
	failed = page.out_of_memory || ferror(buffer);
	if (fclose(buffer) || failed)
		return -ENOMEM;
	tt_json_array(json, key);
	for (char *rest = text; rest && *rest;)
		tt_json_string(json, NULL, strsep(&rest, "\n"));
	tt_json_end_array(json);
	return 0;
}

/* An array of two: what only the page needs, and the abridged report. */
static int write_data(FILE *stream, const struct tt_report *report)
{
	struct tt_json json = { .stream = stream, .in_html = true };
	struct tt_report shown;
	int result;

	fputc('[', stream);
	tt_json_row(&json, NULL);
	tt_json_string(&json, "version", TT_VERSION);
	write_window(&json, "window", report);
	shown = abridge(&json, report);
	tt_html_write_lists(&json, "lists", report);
	result = tt_html_write_curves(&json, "memory", report);
	result = result ?: tt_html_write_flames(&json, "flames", report);
	result = result ?: tt_html_write_memory_tables(&json, "memory_tables", report);
	result = result ?: tt_html_write_time(&json, "time", report);
	result = result ?: write_text(&json, "text", report);
	tt_json_end_object(&json);
	fputc(',', stream);
	tt_json_object(&json, NULL);
	tt_report_write_json_fields(&json, &shown, tt_report_sections, &shown);
	tt_json_end_object(&json);
	fputc(']', stream);
	return result;
}

int tt_report_write_html(FILE *stream, const struct tt_report *report)
{
	const char *gap = strstr(template, placeholder);
	int result;

	fwrite(template, 1, gap - template, stream);
	result = write_data(stream, report);
	fputs(gap + strlen(placeholder), stream);
	return result;
}
