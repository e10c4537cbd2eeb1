/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The public functions that load a report, read it and write it out. */
#include "output/json/report.h"
#include "output/text/report.h"

#include "output/export/pprof.h"
#include "output/html/html.h"
#include "replay/replay.h"

const char *tt_version(void)
{
	return TT_VERSION;
}

int tt_report_load(const char *path, struct tt_report **report, struct tt_error *error)
{
	tt_cleanup(tt_report_free) struct tt_report *loaded = NULL;
	int result = tt_replay(path, NULL, 0, &loaded, error);

	if (!result)
		*report = TT_TAKE(loaded);
	return result;
}

void tt_report_summary(const struct tt_report *report, struct tt_profile_summary *summary,
		       size_t size)
{
	memset(summary, 0, size);
	memcpy(summary, &report->summary, TT_MIN(size, sizeof(report->summary)));
}

enum tt_status tt_report_coverage(const struct tt_report *report, enum tt_field field,
				  const char **reason)
{
	struct tt_coverage coverage = { TT_UNAVAILABLE, "this libtensortap has no such field" };

	if ((size_t)field < TT_FIELD_COUNT)
		coverage = report->coverage[field];
	if (reason)
		*reason = coverage.reason;
	return coverage.status;
}

bool tt_report_command(const struct tt_report *report, int *exit_status, int *signal)
{
	if (exit_status)
		*exit_status = report->command.exit_status;
	if (signal)
		*signal = report->command.signal;
	return report->command.ended;
}

int tt_report_write(const struct tt_report *report, enum tt_format format, FILE *stream,
		    struct tt_error *error)
{
	struct tt_page page = tt_page_on(stream);

	switch (format) {
	case TT_FORMAT_SUMMARY:
		tt_report_write_summary_text(&page, report);
		break;
	case TT_FORMAT_TEXT:
		tt_report_write_text(&page, report);
		break;
	case TT_FORMAT_JSON:
		tt_report_write_json(stream, report);
		break;
	case TT_FORMAT_HTML:
		return tt_report_write_html(stream, report) ? tt_out_of_memory(error) : 0;
	case TT_FORMAT_PPROF:
		return tt_report_write_pprof(stream, report) ? tt_out_of_memory(error) : 0;
	default:
		return tt_fail(error, -EINVAL, "%d is not a format of a report", (int)format);
	}
	if (page.out_of_memory)
		return tt_fail(error, -ENOMEM, "out of memory: the text is incomplete");
	return 0;
}

int tt_report_format(const struct tt_report *report, enum tt_format format, char **text,
		     struct tt_error *error)
{
	tt_autofree char *buffer = NULL;
	size_t size;
	FILE *stream;
	bool failed;
	int result;

	if (format == TT_FORMAT_PPROF)
		return tt_fail(error, -EINVAL,
			       "a pprof profile is no string: use tt_report_write()");
	stream = open_memstream(&buffer, &size);
	if (!stream)
		return tt_out_of_memory(error);
	result = tt_report_write(report, format, stream, error);
	failed = ferror(stream);
	if (fclose(stream) || failed)
		return tt_out_of_memory(error);
	if (!result)
		*text = TT_TAKE(buffer);
	return result;
}
