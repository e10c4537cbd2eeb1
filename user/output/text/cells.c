/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/cells.h"

#include <math.h>

#include "base/text.h"
#include "output/captions.h"
#include "output/writer/shorten.h"

#define SHOWN_FRAMES 3
#define WIDEST_PATH 36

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

bool tt_has_summary(const struct tt_report *report)
{
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		if (report->coverage[field].status != TT_UNAVAILABLE)
			return true;
	return false;
}

bool tt_prefers_sampled_ops(const struct tt_report *report)
{
	return report->sampled_ops.count &&
	       (!report->ops.count || report->budget.ops_seen_ns < report->budget.span_ns / 2);
}

bool tt_has_more_than_host(const struct tt_report *report)
{
	tt_vector_each(row, &report->memory)
		if (row->place.memory != TT_MEMORY_HOST)
			return true;
	tt_vector_each(row, &report->failed_allocations)
		if (row->place.memory != TT_MEMORY_HOST)
			return true;
	return false;
}

struct tt_figure tt_format_place(const struct tt_report *report, struct tt_place place)
{
	return tt_has_more_than_host(report) ? tt_caption_place(place) : (struct tt_figure){};
}

struct tt_figure tt_format_rate(double rate)
{
	return rate < 1000 ? tt_format_real("%.*f", rate < 10 ? 2 : 1, rate)
			   : tt_format_count((uint64_t)TT_MIN(rate + 0.5, 1e18));
}

struct tt_figure tt_format_any_count(uint64_t count)
{
	return count ? tt_format_count(count) : (struct tt_figure){ "" };
}

struct tt_figure tt_format_any_time(uint64_t ns)
{
	return ns ? tt_format_duration(ns) : (struct tt_figure){ "" };
}

struct tt_figure tt_format_any_bytes(uint64_t bytes)
{
	return bytes ? tt_format_bytes(bytes) : (struct tt_figure){ "" };
}

struct tt_figure tt_format_byte_change(int64_t bytes)
{
	return tt_format_real("%c%s", bytes < 0 ? '-' : '+',
			      tt_format_bytes(bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes).text);
}

struct tt_call_site_text tt_format_path(const char *path)
{
	struct tt_call_site_text shown;
	const char *rest = path;

	while (*path == '/' && strlen(rest) > WIDEST_PATH && strchr(rest + 1, '/'))
		rest = strchr(rest + 1, '/');
	snprintf(shown.text, sizeof(shown.text), "%s%.250s", rest == path ? "" : "...", rest);
	return shown;
}

/* Whole points, since a profile of thousands of samples has no more to give. */
struct tt_figure tt_format_estimate(uint64_t part, uint64_t error, uint64_t whole)
{
	double percent, points;

	if (!whole)
		return (struct tt_figure){ "-" };
	percent = 100.0 * (double)TT_MIN(part, whole) / (double)whole;
	points = ceil(100.0 * (double)TT_MIN(error, whole) / (double)whole);
	/* Only time in which no sample fell comes without an error. */
	if (!error || points >= TT_VAGUE_POINTS)
		return (struct tt_figure){ TT_FEW_SAMPLES };
	if (percent < 0.5)
		return tt_format_real("<1%% +-%.0f", points);
	return tt_format_real("~%.0f%% +-%.0f", percent, points);
}

void tt_table_sampled_time(struct tt_table *table, const char *title, uint64_t ns)
{
	tt_table_cell(table, TT_COLUMN_NUMBER, title, "%s%s", ns ? "~" : "",
		      tt_format_any_time(ns).text);
}

bool tt_hangs_at(const struct tt_report *report, const struct tt_frame *site)
{
	tt_vector_each(finding, &report->findings) {
		const struct tt_frame *at = tt_stack_call_site(finding->stack);

		if (strcmp(finding->kind, "hung_thread") && strcmp(finding->kind, "deadlock") &&
		    strcmp(finding->kind, "skipped_collective"))
			continue;
		if (!site ||
		    (at && site->function && at->line == site->line &&
		     !strcmp(at->function, site->function) && !strcmp(at->file, site->file)))
			return true;
	}
	return false;
}

const char *tt_caption_hot_state(const struct tt_hot_site *site)
{
	if (site->spins && site->state == TT_STATE_RUNNING)
		return "spinning";
	return site->idle ? "idle" : tt_state_names[site->state];
}

struct tt_call_site_text tt_format_hot_site(const struct tt_hot_site *site)
{
	if (site->spins && site->state == TT_STATE_RUNNING)
		return (struct tt_call_site_text){ "(a pool's waiting)" };
	return site->frame.function ? tt_frame_text(&site->frame)
				    : (struct tt_call_site_text){ "(no stack)" };
}

struct tt_call_site_text tt_format_within(const struct tt_hot_site *site)
{
	struct tt_call_site_text within = { "" };

	if (site->within_ns < site->ns / 2)
		return within;
	if (site->line)
		snprintf(within.text, sizeof(within.text), "line %u", site->line);
	else
		snprintf(within.text, sizeof(within.text), "%s", site->within);
	return within;
}

void tt_table_pid(struct tt_table *table, const struct tt_report *report, uint32_t pid)
{
	if (report->processes.count > 1)
		tt_table_cell(table, TT_COLUMN_NUMBER, "pid", "%u", pid);
}

void tt_table_pids(struct tt_table *table, const struct tt_report *report, uint32_t pid)
{
	if (pid)
		tt_table_pid(table, report, pid);
	else if (report->processes.count > 1)
		tt_table_number(table, "pid", "several");
}

const char *tt_caption_op(const char *op)
{
	return *op ? op : "(outside any op)";
}

static bool is_of_a_kind(const struct tt_frame *frame, const struct tt_frame *site)
{
	return *frame->function != '+' &&
	       (frame->own || (!site->own && frame->package >= site->package)) &&
	       frame->python == site->python && (frame->line || !site->line);
}

void tt_print_frames(struct tt_page *page, const char *margin, struct tt_stack stack, size_t most)
{
	const struct tt_frame *site = tt_stack_call_site(stack);
	size_t shown = 0;

	if (!site)
		return;
	for (const struct tt_frame *frame = site; frame < stack.frames + stack.count; frame++) {
		tt_autofree char *text = NULL;

		if (shown && !frame->launcher &&
		    (shown >= SHOWN_FRAMES || !is_of_a_kind(frame, site)))
			continue;
		text = tt_text_safe("%s", tt_frame_text(frame).text);
		page->out_of_memory |= !text;
		if (text && most)
			tt_shorten(text, tt_page_width(page) - strlen(margin) - strlen("from "));
		tt_page_item(page, TT_STYLE_PLAIN, margin, "%s %s", shown++ ? "from" : "at",
			     text ?: "");
		if (shown == most)
			return;
	}
}

void tt_print_stack(struct tt_page *page, const char *margin, struct tt_stack stack)
{
	tt_print_frames(page, margin, stack, 0);
}

void tt_print_coverage(struct tt_page *page, const struct tt_coverage *coverage)
{
	if (coverage->status != TT_EXACT)
		tt_page_item(page, TT_STYLE_FAINT, "  ", "%s: %s", tt_status_name(coverage->status),
			     coverage->reason);
}
