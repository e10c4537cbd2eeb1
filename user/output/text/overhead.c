/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/overhead.h"

#include "output/text/report_text.h"

#define SHOWN_CUTS 4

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
			     allowed.text, report->flaw ? " in the part that was read" : "");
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
