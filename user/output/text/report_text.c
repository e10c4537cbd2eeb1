/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/report_text.h"

#include "output/text/ends.h"
#include "output/text/memory.h"
#include "output/text/overhead.h"
#include "output/text/report_devices.h"
#include "output/text/report_model.h"
#include "output/text/stalls.h"
#include "output/text/stuck.h"

#define SHOWN_PROCESSES 8
#define SHOWN_FINDINGS 3
#define SHOWN_MARKS 20

const char *tt_status_mark(enum tt_status status)
{
	static const char *const marks[] = { "", "~", "*", "" };

	return marks[status];
}

enum tt_style tt_status_style(enum tt_status status)
{
	static const enum tt_style styles[] = {
		[TT_PARTIAL] = TT_STYLE_CAUTION,
		[TT_UNAVAILABLE] = TT_STYLE_FAINT,
	};

	return styles[status];
}

struct tt_figure tt_format_moment(const struct tt_report *report, uint64_t time_ns)
{
	uint64_t start = report->captures.count ? report->captures.items[0].start_ns : 0;

	return tt_format_duration(time_ns - TT_MIN(start, time_ns));
}

static void section_flaw(struct tt_page *page, const struct tt_report *report)
{
	if (report->flaw)
		tt_page_item(page, TT_STYLE_ALARM, "Partial   ",
			     "%s: this report covers only what came before", report->flaw);
}

static void section_window(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_quality *quality = &report->quality;
	char captures[48] = "", lost[64] = "";
	uint64_t length = 0;

	tt_vector_each(capture, &report->captures)
		length += capture->end_ns - capture->start_ns;
	if (report->budget.unlisted_captures)
		length = report->budget.seen_ns;
	if (report->budget.pauses)
		snprintf(captures, sizeof(captures), " seen of %s",
			 tt_format_duration(report->budget.span_ns).text);
	else if (report->captures.count > 1)
		snprintf(captures, sizeof(captures), " in %zu captures",
			 report->captures.count + report->budget.unlisted_captures);
	if (quality->lost_events || !report->flaw)
		snprintf(lost, sizeof(lost), ", %s lost",
			 quality->lost_events ? tt_format_count(quality->lost_events).text
					      : "none");
	tt_page_item(page, TT_STYLE_PLAIN, "Window    ", "%s%s, %s event%s%s%s",
		     tt_format_duration(length).text, captures,
		     tt_format_count(quality->events).text, tt_plural(quality->events), lost,
		     report->flaw ? "; the rest is missing" : "");
	tt_section_overhead(page, report);
}

static void print_limit(struct tt_page *page, uint64_t count, const char *what)
{
	if (count)
		tt_page_item(page, TT_STYLE_PLAIN, "Limit     ", "%s %s",
			     tt_format_count(count).text, what);
}

static void print_process(struct tt_page *page, const struct tt_process_row *process)
{
	tt_autofree char *packs = NULL;

	tt_vector_each(pack, &process->packs)
		tt_page_join(page, &packs, *pack);
	tt_page_item(page, TT_STYLE_PLAIN, "Process   ", "%s (pid %u) with %s%s", process->name,
		     process->pid, packs ?: "no known runtime", tt_end_text(process).text);
}

/* Those with a runtime come first, so that a script's many small children cannot hide them. */
static void section_processes(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = 0;

	tt_vector_each(process, &report->processes)
		if (process->packs.count && shown++ < SHOWN_PROCESSES)
			print_process(page, process);
	tt_vector_each(process, &report->processes)
		if (!process->packs.count && shown++ < SHOWN_PROCESSES)
			print_process(page, process);
	tt_page_more(page, SHOWN_PROCESSES, shown);
	if (report->unlisted_processes)
		tt_page_item(page, TT_STYLE_PLAIN, "Children  ",
			     "%s more exited unprobed: too soon, or with no runtime",
			     tt_format_count(report->unlisted_processes).text);
	print_limit(page, report->past_limits.folded_processes,
		    "exited processes are summed under pid 0");
	print_limit(page, report->past_limits.unfollowed_blocks, "blocks were not paired");
	print_limit(page, report->past_limits.lost_arguments, "arguments were lost");
	print_limit(page, report->past_limits.unlisted_blind_intervals,
		    "blind intervals are not listed");
	print_limit(page, report->past_limits.unlisted_gaps, "gaps are not listed");
	print_limit(page, report->past_limits.skipped_stacks,
		    "events got no stack, so a site's figures may be too low");
}

static void section_command(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_command_outcome *command = &report->command;

	if (!command->ended)
		return;
	if (command->signal)
		tt_page_item(page, TT_STYLE_ALARM, "Command   ", "killed by signal %d (%s)",
			     command->signal, strsignal(command->signal));
	else
		tt_page_item(page, command->exit_status ? TT_STYLE_ALARM : TT_STYLE_PLAIN,
			     "Command   ", "exited with status %d", command->exit_status);
}

static void section_marks(struct tt_page *page, const struct tt_report *report)
{
	for (size_t index = 0; index < TT_MIN(report->marks.count, SHOWN_MARKS); index++) {
		const struct tt_mark_row *mark = &report->marks.items[index];

		if (report->captures.count && mark->time_ns >= report->captures.items[0].start_ns)
			tt_page_item(page, TT_STYLE_PLAIN, "Mark      ", "%s, at %s", mark->name,
				     tt_format_moment(report, mark->time_ns).text);
		else
			tt_page_item(page, TT_STYLE_PLAIN, "Mark      ", "%s, before any capture",
				     mark->name);
	}
	tt_page_more(page, SHOWN_MARKS, report->marks.count);
}

static void print_checks(struct tt_page *page, const struct tt_report *report)
{
	tt_autofree char *checked = NULL;

	/* No rule has seen all, and each has that one reason. */
	if (report->flaw)
		return;
	tt_vector_each(check, &report->checks)
		if (!*check->unseen)
			tt_page_join(page, &checked, check->kind);
	if (checked)
		tt_page_item(page, TT_STYLE_PLAIN, "  checked       ", "%s", checked);
	tt_vector_each(check, &report->checks)
		if (*check->unseen)
			tt_page_item(page, TT_STYLE_FAINT, "  not checked   ", "%s: %s",
				     check->kind, check->unseen);
}

static void section_findings(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->findings.count, SHOWN_FINDINGS);

	tt_page_heading(page, "Findings%s%s", report->flaw ? " in the part that was read" : "",
			shown ? "" : ": none");
	if (!shown)
		print_checks(page, report);
	for (size_t index = 0; index < shown; index++) {
		const struct tt_finding_row *finding = &report->findings.items[index];

		tt_page_item(page, TT_STYLE_CAUTION, "  ! ", "%s", finding->message);
		tt_print_stack(page, "    ", finding->stack);
		tt_page_item(page, TT_STYLE_PLAIN, "    try: ", "%s", finding->advice);
	}
	tt_page_more(page, shown, report->findings.count);
}

static void (*const sections[])(struct tt_page *page, const struct tt_report *report) = {
	section_window,		 tt_section_recorder,	section_processes,
	section_command,	 section_marks,		tt_section_silence,
	section_findings,	 tt_section_open_waits, tt_section_threads,
	tt_section_totals,	 tt_section_pairings,	tt_section_steps,
	tt_section_graphs,	 tt_section_ops,	tt_section_nodes,
	tt_section_kernels,	 tt_section_copies,	tt_section_streams,
	tt_section_syncs,	 tt_section_stalls,	tt_section_memory,
	tt_section_allocators,	 tt_section_ledger,	tt_section_live,
	tt_section_double_frees, tt_section_failures,	tt_section_last_events,
	tt_section_unseen,
};

void tt_report_write_text(struct tt_page *page, const struct tt_report *report)
{
	section_flaw(page, report);
	for (size_t index = 0; index < TT_ARRAY_SIZE(sections); index++)
		sections[index](page, report);
}

void tt_report_write_summary_text(struct tt_page *page, const struct tt_report *report)
{
	section_flaw(page, report);
	tt_section_totals(page, report);
	tt_section_pairings(page, report);
	tt_section_unseen(page, report);
}
