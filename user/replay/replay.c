/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "replay/replay.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/fields.h"
#include "replay/report_builder.h"
#include "trace/format.h"
#include "trace/reader.h"

/* One observer that forwards to several, with the names of kernels as a report has them. */
struct fanout {
	const struct tt_observer *observers;
	size_t count;
	struct tt_demangler demangler;
	struct tt_demangle_cache demangled;
};

#define forward(fanout, what, value)                                              \
	({                                                                        \
		int result_ = 0;                                                  \
		for (size_t i_ = 0; !result_ && i_ < (fanout)->count; i_++) {     \
			const struct tt_observer *to_ = &(fanout)->observers[i_]; \
			result_ = to_->what ? to_->what(to_->context, value) : 0; \
		}                                                                 \
		result_;                                                          \
	})

static int forward_span(void *context, const struct tt_span *span)
{
	struct fanout *fanout = context;
	struct tt_span named = *span;

	if (span->work == TT_WORK_KERNEL && tt_is_mangled(span->name))
		named.name = tt_demangle_cached(&fanout->demangled, &fanout->demangler, span->name);
	return forward(fanout, span, &named);
}

static int forward_begin(void *context, uint64_t time)
{
	return forward((struct fanout *)context, begin, time);
}

static int forward_reading(void *context, const struct tt_meter_reading *reading)
{
	return forward((struct fanout *)context, reading, reading);
}

static int forward_note(void *context, const struct tt_note *note)
{
	return forward((struct fanout *)context, note, note);
}

static int forward_sum(void *context, const struct tt_sum *sum)
{
	return forward((struct fanout *)context, sum, sum);
}

static bool has_finding(const struct tt_report *report, const char *kind)
{
	tt_vector_each(finding, &report->findings)
		if (!strcmp(finding->kind, kind))
			return true;
	return false;
}

/* What was found stands. But what is gone might have fed any field, and set off any rule. */
static int mark_flaw(struct tt_report *report, const char *flaw, uint64_t offset)
{
	char text[128];

	snprintf(text, sizeof(text), "%s after %" PRIu64 " readable bytes", flaw, offset);
	report->incomplete = tt_report_string(report, text);
	if (!*report->incomplete)
		return -ENOMEM;
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		struct tt_coverage *coverage = &report->coverage[field];
		tt_autofree char *reason = NULL;

		if (asprintf(&reason, "%s%s%s", coverage->reason, *coverage->reason ? "; " : "",
			     text) < 0) {
			reason = NULL;
			return -ENOMEM;
		}
		coverage->status = TT_MAX(coverage->status, TT_PARTIAL);
		coverage->reason = tt_report_string(report, reason);
	}
	for (enum tt_domain domain = 0; domain < TT_DOMAIN_COUNT; domain++)
		tt_domain_lower(&report->domains[domain], TT_PARTIAL, report->incomplete);
	tt_vector_each(check, &report->checks)
		if (!has_finding(report, check->kind))
			check->unseen = flaw;
	return 0;
}

static const char *name_flaw(int result, const struct tt_trace_ending *ending)
{
	if (result)
		return "the trace file cannot be read past here";
	return ending->cut ? TT_CUT_SHORT : NULL;
}

static int replay(int fd, struct fanout *fanout, struct tt_report **out, struct tt_error *error)
{
	tt_cleanup(tt_analysis_free) struct tt_analysis *analysis = NULL;
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	struct tt_observer observer = { forward_begin, forward_span, forward_reading,
					forward_note,  forward_sum,  fanout };
	struct tt_trace_ending ending = { 0 };
	struct tt_sink sink;
	const char *flaw;
	int result;

	if (tt_analysis_new(&analysis))
		return tt_out_of_memory(error);
	sink = tt_analysis_sink(analysis);
	if (fanout->count)
		tt_analysis_observe(analysis, &observer);
	result = tt_trace_read(fd, &sink, &ending, error);
	flaw = name_flaw(result, &ending);
	/* The end of observing also ends the capture that damage has left open. */
	if (result)
		tt_analysis_observe(analysis, &observer);
	if (((fanout->count || result) && tt_analysis_end_observing(analysis, flaw)) ||
	    tt_report_build(analysis, NULL, &report) ||
	    (flaw &&
	     mark_flaw(report, result ? "the trace file cannot be read" : flaw, ending.sound_size)))
		return result ?: tt_out_of_memory(error);
	if (!result || report->captures.count)
		*out = TT_TAKE(report);
	return result;
}

int tt_replay(const char *path, const struct tt_observer *observers, size_t count,
	      struct tt_report **report, struct tt_error *error)
{
	struct fanout fanout = { .observers = observers, .count = count };
	bool from_stdin = !strcmp(path, "-");
	tt_autoclose int fd = from_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					 : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	int result = fd < 0 ? tt_fail(error, -errno, "%s", strerror(errno))
			    : replay(fd, &fanout, report, error);

	tt_demangle_cache_clear(&fanout.demangled);
	if (result)
		return tt_fail_within(error, result, "cannot read %.600s",
				      from_stdin ? "stdin" : path);
	return 0;
}

bool tt_is_trace_file(const char *path)
{
	char magic[sizeof(TT_TRACE_MAGIC) - 1];
	tt_autoclose int fd = -1;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	return fd >= 0 && read(fd, magic, sizeof(magic)) == sizeof(magic) &&
	       !memcmp(magic, TT_TRACE_MAGIC, sizeof(magic));
}
