/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The first lines of the text: what was traced, for how long, and at what cost. */
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_CUTS 4
#define SHOWN_PROCESSES 8
#define SHOWN_MARKS 20

void tt_section_flaw(struct tt_page *page, const struct tt_report *report)
{
	if (report->incomplete)
		tt_page_item(page, TT_STYLE_ALARM, "Partial   ",
			     "%s: this report covers only what came before", report->incomplete);
}

void tt_section_window(struct tt_page *page, const struct tt_report *report)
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
	if (quality->lost_events || !report->incomplete)
		snprintf(lost, sizeof(lost), ", %s lost",
			 quality->lost_events ? tt_format_count(quality->lost_events).text
					      : "none");
	tt_page_item(page, TT_STYLE_PLAIN, "Window    ", "%s%s, %s event%s%s%s",
		     tt_format_duration(length).text, captures,
		     tt_format_count(quality->events).text, tt_plural(quality->events), lost,
		     report->incomplete ? "; the rest is missing" : "");
}

static void print_cuts(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_budget_row *budget = &report->budget;
	size_t shown = TT_MIN(budget->cuts.count, SHOWN_CUTS);

	for (size_t index = 0; index < shown; index++) {
		const struct tt_cut_row *cut = &budget->cuts.items[index];

		tt_page_item(page, TT_STYLE_PLAIN, "          ", "%s at %s for %s",
			     cut->paused ? "paused" : "without ops",
			     tt_format_moment(report, cut->start_ns).text,
			     tt_format_duration(cut->end_ns - cut->start_ns).text);
	}
	tt_page_more(page, shown, budget->cuts.count + budget->unlisted_cuts);
}

static void print_budget(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_budget_row *budget = &report->budget;
	struct tt_figure allowed = tt_format_real("%g%%", 100 * budget->allowed);
	char ops[64] = "";

	if (!budget->cuts.count) {
		tt_page_item(page, TT_STYLE_PLAIN, "Budget    ", "%s: nothing had to be shed%s",
			     allowed.text, report->incomplete ? " in the part that was read" : "");
		return;
	}
	if (budget->ops_seen_ns < budget->seen_ns)
		snprintf(ops, sizeof(ops), ", and ops for %s",
			 tt_format_share(budget->ops_seen_ns, budget->span_ns).text);
	tt_page_item(page, TT_STYLE_CAUTION, "Budget    ", "%s: saw %s of %s%s", allowed.text,
		     tt_format_share(budget->seen_ns, budget->span_ns).text,
		     tt_format_duration(budget->span_ns).text, ops);
	print_cuts(page, report);
}

static const char *name_span(const struct tt_report *report)
{
	if (report->quality.load_ns < report->quality.estimated_overhead_ns)
		return "one process's time";
	return report->budget.pauses ? "the time" : "the window";
}

void tt_section_overhead(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_quality *quality = &report->quality;

	tt_page_item(page, TT_STYLE_PLAIN, "Overhead  ",
		     "about %s in probes (%s of %s), not subtracted from any figure",
		     tt_format_duration(quality->estimated_overhead_ns).text,
		     tt_format_share(quality->load_ns, quality->span_ns).text, name_span(report));
	if (report->budget.allowed)
		print_budget(page, report);
}

void tt_section_recorder(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_recorder_row *recorder = &report->recorder;

	if (!recorder->last_ns)
		return;
	tt_page_item(page, recorder->shortened ? TT_STYLE_CAUTION : TT_STYLE_PLAIN, "Recorder  ",
		     recorder->shortened ? "kept less than the last %s: raise --last-size"
					 : "kept up to the last %s",
		     tt_format_duration(recorder->last_ns).text);
	if (recorder->trigger)
		tt_page_item(page, TT_STYLE_ALARM, "Trigger   ", "%s, at %s, by pid %u",
			     recorder->trigger, tt_format_moment(report, recorder->time_ns).text,
			     recorder->pid);
	else if (!report->incomplete)
		tt_page_item(page, TT_STYLE_PLAIN, "Trigger   ", "none fired");
}

static struct tt_call_site_text format_end(const struct tt_process_row *process)
{
	const struct tt_command_outcome *outcome = &process->outcome;
	struct tt_call_site_text end = { "" };

	if (outcome->signal)
		snprintf(end.text, sizeof(end.text), "; killed by signal %d (%s)", outcome->signal,
			 strsignal(outcome->signal));
	else if (outcome->ended)
		snprintf(end.text, sizeof(end.text), "; exited with status %d",
			 outcome->exit_status);
	else if (process->exited)
		snprintf(end.text, sizeof(end.text), "; exited");
	return end;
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
		     process->pid, packs ?: "no known runtime", format_end(process).text);
}

/* Those with a runtime come first, so that a script's many small children cannot hide them. */
void tt_section_processes(struct tt_page *page, const struct tt_report *report)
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

void tt_section_command(struct tt_page *page, const struct tt_report *report)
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

void tt_section_marks(struct tt_page *page, const struct tt_report *report)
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
