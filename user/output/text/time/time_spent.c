/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where the time went, in two lines of text. */
#include "model/time_spent.h"

#include <math.h>

#include "base/text.h"
#include "output/text/cells.h"
#include "output/text/first_screen.h"

#define NEGLIGIBLE 100 /* a hundredth */

struct share {
	const char *label;
	uint64_t ns, error_ns;
	bool inferred; /* an estimate whose error is not known */
};

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return TT_COMPARE(b->ns, a->ns) ?: strcmp(a->label, b->label);
}

/* Breaks lines only after the colon and at commas, so that a share stays with its name. */
static void print_list(struct tt_page *page, const char *label, const char *whole, const char *list)
{
	size_t room = tt_page_width(page) - strlen(label);
	bool fits = strlen(whole) + strlen(": ") + strlen(list) <= room;
	char line[640] = "";

	if (fits || page->most_lines) {
		tt_page_item(page, TT_STYLE_PLAIN, label, "%s: %s", whole, list);
		return;
	}
	tt_text_append(line, "%s:", whole);
	for (const char *item = list; *item; item += strspn(item, " ")) {
		size_t length = strcspn(item, ",") + !!strchr(item, ',');
		size_t wanted = item == list && strlen(list) <= room ? strlen(list) : length;

		if (strlen(line) + 1 + wanted > room) {
			tt_page_item(page, TT_STYLE_PLAIN, label, "%s", line);
			label = "          ";
			*line = '\0';
		}
		tt_text_append(line, "%s%.*s", *line ? " " : "", (int)length, item);
		item += length;
	}
	tt_page_item(page, TT_STYLE_PLAIN, label, "%s", line);
}

static double percent_of(uint64_t ns, uint64_t whole_ns)
{
	return fmin(100.0 * (double)ns / (double)whole_ns, 100);
}

/*
 * The largest first. An estimate among exact shares has its error beside it, and estimates alone
 * have the largest of theirs at the end.
 */
static void print_shares(struct tt_page *page, const char *label, const char *whole,
			 uint64_t whole_ns, struct share *shares, size_t count, bool all_estimates)
{
	char text[512] = "";
	double most = 0;

	qsort(shares, count, sizeof(*shares), compare_shares);
	for (const struct share *share = shares; share < shares + count; share++) {
		double error = ceil(percent_of(share->error_ns, whole_ns));

		if (share->ns < whole_ns / NEGLIGIBLE || !share->ns)
			break;
		most = fmax(most, error);
		tt_text_append(text, "%s%s%.0f%%", *text ? ", " : "",
			       error || share->inferred ? "~" : "",
			       percent_of(share->ns, whole_ns));
		if (error >= TT_VAGUE_POINTS && !all_estimates)
			tt_text_append(text, " (" TT_FEW_SAMPLES ")");
		else if (error && !all_estimates)
			tt_text_append(text, " +-%.0f", error);
		tt_text_append(text, " %s", share->label);
	}
	if (most >= TT_VAGUE_POINTS && all_estimates)
		tt_text_append(text, " (" TT_FEW_SAMPLES ")");
	else if (most && all_estimates)
		tt_text_append(text, " (+-%.0f)", most);
	print_list(page, label, whole, text);
}

static void print_states(struct tt_page *page, const struct tt_report *report,
			 const struct tt_time_spent *spent)
{
	struct share shares[TT_SPENT_COUNT] = { { "running", .ns = spent->running_ns } };
	bool gil_inferred = report->domains[TT_DOMAIN_TIME].status == TT_INFERRED;
	uint64_t idle_ns = spent->ns[TT_SPENT_IDLE];
	bool sleep_divided = idle_ns || spent->ns[TT_SPENT_SYNC];
	char whole[128] = "";
	size_t count = 1;

	for (enum tt_spent kind = TT_SPENT_RUNNABLE; kind < TT_SPENT_IDLE; kind++)
		shares[count++] = (struct share){ tt_spent_label(kind), spent->ns[kind],
						  sleep_divided ? spent->error_ns[kind] : 0,
						  kind == TT_SPENT_GIL && gil_inferred };
	tt_text_append(whole, "%s thread%s, ", tt_format_count(spent->threads).text,
		       tt_plural(spent->threads));
	if (idle_ns > spent->active_ns / NEGLIGIBLE)
		tt_text_append(whole, "~%s idle%s. Of the other ", tt_format_duration(idle_ns).text,
			       tt_hangs_at(report, NULL) ? " or hung" : "");
	tt_text_append(whole, "%s", tt_format_duration(spent->active_ns).text);
	print_shares(page, "Time      ", whole, spent->active_ns, shares, count, false);
}

static void print_uses(struct tt_page *page, const struct tt_report *report,
		       const struct tt_time_spent *spent)
{
	uint64_t plain_ns = spent->ns[TT_SPENT_OTHER] + spent->ns[TT_SPENT_UNKNOWN];
	struct share shares[TT_SPENT_COUNT];
	char whole[128];
	size_t count = 0;

	/* With no op or model to set it against, "other code" says nothing. */
	if (plain_ns == spent->running_ns && !report->sampled_ops.count)
		return;
	for (enum tt_spent kind = 0; tt_spent_is_running(kind); kind++)
		shares[count++] = (struct share){ tt_spent_label(kind), spent->ns[kind],
						  .error_ns = spent->error_ns[kind] };
	snprintf(whole, sizeof(whole), "%s", tt_format_duration(spent->running_ns).text);
	print_shares(page, "Running   ", whole, spent->running_ns, shares, count, true);
}

void tt_write_time_lines(struct tt_page *page, const struct tt_report *report)
{
	struct tt_time_spent spent = tt_time_spent(report, TT_ALL_PROCESSES);

	if (!spent.active_ns && !spent.ns[TT_SPENT_IDLE])
		return;
	tt_page_blank(page);
	if (spent.active_ns <=
	    TT_MIN(report->sampling.span_ns, spent.ns[TT_SPENT_IDLE]) / NEGLIGIBLE) {
		tt_page_item(page, TT_STYLE_PLAIN, "Time      ",
			     "%s: %s thread%s ran for %s in all",
			     tt_hangs_at(report, NULL) ? "asleep" : "idle",
			     tt_format_count(spent.threads).text, tt_plural(spent.threads),
			     tt_format_duration(spent.running_ns).text);
		return;
	}
	print_states(page, report, &spent);
	if (spent.running_ns > spent.active_ns / NEGLIGIBLE)
		print_uses(page, report, &spent);
}
