/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The worst findings as text, or else what was checked. */
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_FINDINGS 3

static void print_checks(struct tt_page *page, const struct tt_report *report)
{
	tt_autofree char *checked = NULL;

	/* No rule has seen all, and each has that one reason. */
	if (report->incomplete)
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

void tt_section_findings(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->findings.count, SHOWN_FINDINGS);

	tt_page_heading(page, "Findings%s%s",
			report->incomplete ? " in the part that was read" : "",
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
