/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The first lines of the text: what was traced, for how long, and at what cost. */
#include "base/clock.h"
#include "base/text.h"
#include "model/time_spent.h"
#include "output/text/cells.h"
#include "output/text/first_screen.h"
#include "output/text/sections.h"

#define SHOWN_CUTS 4
#define SHOWN_MARKS 20

void tt_section_flaw(struct tt_page *page, const struct tt_report *report)
{
	if (report->incomplete)
		tt_page_item(page, TT_STYLE_ALARM, "Partial   ",
			     "%s: this report covers only what came before", report->incomplete);
}

static void describe_events(char *text, size_t size, const struct tt_report *report)
{
	const struct tt_quality *quality = &report->quality;
	char lost[64] = "";

	if (quality->lost_events || !report->incomplete)
		snprintf(lost, sizeof(lost), ", %s lost",
			 quality->lost_events ? tt_format_count(quality->lost_events).text
					      : "none");
	snprintf(text, size, ", %s event%s%s", tt_format_count(quality->events).text,
		 tt_plural(quality->events), lost);
}

/* Whether samples are all that there is. */
static bool has_no_probes(const struct tt_report *report)
{
	return report->sampling.period_ns && !tt_has_summary(report) && !report->quality.events &&
	       !report->quality.lost_events;
}

static void print_window(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_sampling_row *sampling = &report->sampling;
	char captures[48] = "", events[128] = "", samples[128] = "";
	uint64_t length = 0;

	tt_vector_each(capture, &report->captures)
		length += capture->end_ns - capture->start_ns;
	if (report->budget.unlisted_captures)
		length = report->budget.seen_ns;
	if (report->budget.pauses)
		snprintf(captures, sizeof(captures), " probed of %s",
			 tt_format_duration(report->budget.span_ns).text);
	else if (report->captures.count > 1)
		snprintf(captures, sizeof(captures), " in %zu captures",
			 report->captures.count + report->budget.unlisted_captures);
	if (!has_no_probes(report))
		describe_events(events, sizeof(events), report);
	if (sampling->period_ns)
		tt_text_append(
			samples, "%s %s sample%s at %s Hz", *events ? ";" : ",",
			tt_format_count(sampling->samples).text, tt_plural(sampling->samples),
			tt_format_real("%.4g", (double)TT_SECOND / sampling->period_ns).text);
	if (sampling->lost_samples)
		tt_text_append(samples, ", %s lost", tt_format_count(sampling->lost_samples).text);
	tt_page_item(page,
		     report->quality.lost_events || sampling->lost_samples ? TT_STYLE_CAUTION
									   : TT_STYLE_PLAIN,
		     "Window    ", "%s%s%s%s%s", tt_format_duration(length).text, captures, events,
		     samples, report->incomplete ? "; the rest is missing" : "");
}

static void print_cuts(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_budget_row *budget = &report->budget;
	size_t shown = TT_MIN(budget->cuts.count, SHOWN_CUTS);

	for (size_t index = 0; index < shown; index++) {
		const struct tt_cut_row *cut = &budget->cuts.items[index];

		tt_page_item(page, TT_STYLE_PLAIN, "  budget  ", "%s at %s for %s",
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
	tt_page_item(page, TT_STYLE_CAUTION, "Budget    ", "%s: probes saw %s of %s%s",
		     allowed.text, tt_format_share(budget->seen_ns, budget->span_ns).text,
		     tt_format_duration(budget->span_ns).text, ops);
}

static const char *name_span(const struct tt_report *report)
{
	if (report->quality.load_ns < report->quality.estimated_overhead_ns)
		return "one process's time";
	return report->budget.pauses ? "the time" : "the window";
}

/* Each thread that runs pays for its own samples, so several of them are not slowed down more. */
static void print_sampling_cost(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_sampling_row *sampling = &report->sampling;
	uint64_t running_ns = tt_time_spent(report, TT_ALL_PROCESSES).running_ns;

	tt_page_item(page, TT_STYLE_PLAIN, "Overhead  ",
		     "about %s in samples (%s of the %s), no probes",
		     tt_format_duration(sampling->cost_ns).text,
		     tt_format_share(sampling->cost_ns, TT_MAX(running_ns, sampling->span_ns)).text,
		     running_ns > sampling->span_ns ? "running time" : "window");
}

static void print_overhead(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_quality *quality = &report->quality;
	char samples[64] = "";

	if (report->sampling.period_ns)
		snprintf(samples, sizeof(samples), " and %s in samples",
			 tt_format_duration(report->sampling.cost_ns).text);
	if (has_no_probes(report))
		print_sampling_cost(page, report);
	else
		tt_page_item(page, TT_STYLE_PLAIN, "Overhead  ", "about %s in probes (%s of %s)%s",
			     tt_format_duration(quality->estimated_overhead_ns).text,
			     tt_format_share(quality->load_ns, quality->span_ns).text,
			     name_span(report), *samples ? samples : ", not subtracted");
	if (report->budget.allowed && !has_no_probes(report))
		print_budget(page, report);
}

static void print_recorder(struct tt_page *page, const struct tt_report *report)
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

static void add_count(struct tt_page *page, char **list, uint64_t count, const char *what)
{
	char text[96];

	snprintf(text, sizeof(text), "%s %s%s", tt_format_count(count).text, what,
		 tt_plural(count));
	if (count)
		tt_page_join(page, list, text);
}

/* What limits trust, beside the losses that the window's line has. */
static void print_unseen(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_past_limits *past = &report->past_limits;
	tt_autofree char *list = NULL;

	add_count(page, &list, report->blind_intervals.count + past->unlisted_blind_intervals,
		  "blind interval");
	add_count(page, &list, past->unfollowed_blocks, "unpaired block");
	add_count(page, &list, past->lost_arguments, "argument");
	add_count(page, &list, past->skipped_stacks, "stack");
	if (report->gaps.count)
		tt_page_join(page, &list, "calls of unprobed functions");
	if (list)
		tt_page_item(page, TT_STYLE_PLAIN, "Unseen    ", "%s (see the end)", list);
}

static void print_sampling_flaw(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_coverage *samples = &report->domains[TT_DOMAIN_SAMPLES];
	const struct tt_coverage *time = &report->domains[TT_DOMAIN_TIME];
	const struct tt_coverage *worse = time->status >= samples->status ? time : samples;

	if (worse->status >= TT_PARTIAL && strcmp(worse->reason, TT_NOT_SAMPLED) &&
	    !report->incomplete)
		tt_page_item(page, TT_STYLE_CAUTION, "Sampling  ", "%s: %s",
			     tt_status_name(worse->status), worse->reason);
}

static void print_command(struct tt_page *page, const struct tt_report *report)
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

void tt_write_heading(struct tt_page *page, const struct tt_report *report)
{
	tt_section_flaw(page, report);
	tt_write_processes(page, report);
	print_window(page, report);
	print_overhead(page, report);
	print_recorder(page, report);
	print_unseen(page, report);
	print_sampling_flaw(page, report);
	print_command(page, report);
	tt_write_silence(page, report);
}

static void print_marks(struct tt_page *page, const struct tt_report *report)
{
	for (size_t index = 0; index < TT_MIN(report->marks.count, SHOWN_MARKS); index++) {
		const struct tt_mark_row *mark = &report->marks.items[index];

		if (report->captures.count && mark->time_ns >= report->captures.items[0].start_ns)
			tt_page_item(page, TT_STYLE_PLAIN, "  mark    ", "%s, at %s", mark->name,
				     tt_format_moment(report, mark->time_ns).text);
		else
			tt_page_item(page, TT_STYLE_PLAIN, "  mark    ", "%s, before any capture",
				     mark->name);
	}
	tt_page_more(page, SHOWN_MARKS, report->marks.count);
}

void tt_section_moments(struct tt_page *page, const struct tt_report *report)
{
	if (!report->marks.count && !report->budget.cuts.count)
		return;
	tt_page_heading(page, "During the capture");
	print_marks(page, report);
	print_cuts(page, report);
}
