/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The findings as text, and what was not checked. */
#include "base/text.h"
#include "output/alike.h"
#include "output/text/cells.h"
#include "output/text/first_screen.h"
#include "output/writer/shorten.h"

#define SHOWN_FINDINGS 20
#define SHOWN_PIDS 64
#define BULLET "  ! "
#define UNCHECKED "  not checked: "

static void print_alike(struct tt_page *page, const struct tt_report *report,
			const struct tt_finding_row *finding)
{
	tt_autofree char *pids = NULL;
	size_t count = 0;

	tt_vector_each(other, &report->findings)
		if (other > finding && tt_findings_are_alike(finding, other) &&
		    count++ < SHOWN_PIDS)
			tt_page_join(page, &pids, tt_format_real("%u", other->pid).text);
	if (pids)
		tt_page_item(page, TT_STYLE_PLAIN, "    ", "and %zu alike, in pid%s %s%s", count,
			     tt_plural(count), pids, count > SHOWN_PIDS ? " and more" : "");
}

static void print_full(struct tt_page *page, const struct tt_report *report,
		       const struct tt_finding_row *finding, struct tt_finding_room room)
{
	page->most_lines = room.lines;
	tt_page_item(page, TT_STYLE_CAUTION, BULLET, "%s", finding->message);
	tt_print_frames(page, "    ", finding->stack, room.frames);
	tt_page_item(page, TT_STYLE_PLAIN, "    try: ", "%.*s", tt_advice_length(finding),
		     finding->advice);
	/* It is to be pasted, so it is neither wrapped nor cut. */
	if (finding->command)
		fprintf(page->stream, "    %s\n", finding->command);
	page->most_lines = !!room.frames;
	print_alike(page, report, finding);
}

static void print_brief(struct tt_page *page, const struct tt_finding_row *finding)
{
	static const char below[] = ": see below";
	tt_autofree char *site = tt_text_safe("%s", tt_stack_text(finding->stack).text);
	size_t taken = strlen(BULLET " at ") + strlen(finding->kind) + strlen(below);

	if (site && *site) {
		tt_shorten(site, tt_page_width(page) - TT_MIN(taken, tt_page_width(page)));
		tt_page_item(page, TT_STYLE_CAUTION, BULLET, "%s at %s%s", finding->kind, site,
			     below);
	} else {
		tt_page_item(page, TT_STYLE_CAUTION, BULLET, "%s in process %u%s", finding->kind,
			     finding->pid, below);
	}
}

static bool is_checked(const struct tt_check_row *check)
{
	return !*check->unseen;
}

static bool is_missed(const struct tt_check_row *check)
{
	return *check->unseen && !check->unasked;
}

static size_t count_checks(const struct tt_report *report, bool (*is)(const struct tt_check_row *))
{
	size_t count = 0;

	tt_vector_each(check, &report->checks)
		count += is(check);
	return count;
}

static void print_unchecked(struct tt_page *page, const struct tt_report *report)
{
	size_t left = count_checks(report, is_missed);
	size_t room = tt_page_width(page) - strlen(UNCHECKED " (see the end)");
	tt_autofree char *kinds = NULL;
	char more[32] = "";

	tt_vector_each(check, &report->checks) {
		size_t wanted = strlen(kinds ?: "") + strlen(", ") + strlen(check->kind);

		if (!is_missed(check))
			continue;
		if (kinds && wanted + (left > 1 ? strlen(" and 99 more") : 0) > room) {
			snprintf(more, sizeof(more), " and %zu more", left);
			break;
		}
		tt_page_join(page, &kinds, check->kind);
		left--;
	}
	if (kinds)
		tt_page_item(page, TT_STYLE_FAINT, UNCHECKED, "%s%s (see the end)", kinds, more);
}

static void print_title(struct tt_page *page, const struct tt_report *report)
{
	size_t checked = count_checks(report, is_checked);

	if (report->incomplete)
		tt_page_heading(page, "Findings in the part that was read%s",
				report->findings.count ? "" : ": none");
	else if (report->findings.count)
		tt_page_heading(page, "Findings");
	else if (checked)
		tt_page_heading(page, "Findings: none, of the %zu kind%s looked for", checked,
				tt_plural(checked));
	else
		tt_page_heading(page, "Findings: no kind could be looked for");
}

size_t tt_write_worst_findings(struct tt_page *page, const struct tt_report *report,
			       struct tt_finding_room room)
{
	size_t count = 0, whole = 0;

	print_title(page, report);
	page->clipped = false;
	tt_vector_each(finding, &report->findings) {
		if (!tt_finding_stands_for(report, finding))
			continue;
		if (count < room.full) {
			print_full(page, report, finding, room);
			whole += !page->clipped;
		} else if (count < room.full + room.brief) {
			print_brief(page, finding);
		}
		count++;
	}
	if (count > room.full + room.brief)
		tt_page_item(page, TT_STYLE_CAUTION, BULLET, "and %zu more: see below",
			     count - room.full - room.brief);
	/* Of a trace that was cut, no rule has seen all, and each has that one reason. */
	if (!report->incomplete)
		print_unchecked(page, report);
	return whole;
}

void tt_write_other_findings(struct tt_page *page, const struct tt_report *report, size_t shown)
{
	size_t count = 0;

	tt_vector_each(finding, &report->findings) {
		if (!tt_finding_stands_for(report, finding) || count++ < shown)
			continue;
		if (count == shown + 1)
			tt_page_heading(page, "Findings, in full");
		if (count <= SHOWN_FINDINGS)
			print_full(page, report, finding, (struct tt_finding_room){ 0 });
	}
	tt_page_more(page, SHOWN_FINDINGS, count);
}
