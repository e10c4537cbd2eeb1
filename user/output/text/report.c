/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/report.h"

#include "output/text/first_screen.h"
#include "output/text/sections.h"

#define WRITE_SECTION(name) tt_section_##name(page, report);

void tt_report_write_text(struct tt_page *page, const struct tt_report *report)
{
	tt_hot_sites sites = { 0 };
	struct tt_shown shown;

	page->out_of_memory |= tt_hot_sites_make(&sites, NULL, report) != 0;
	shown = tt_write_first_screen(page, report, &sites);
	tt_section_summary(page, report);
	if (!shown.heading) {
		tt_page_blank(page);
		tt_write_heading(page, report);
	}
	tt_write_other_findings(page, report, shown.findings);
	TT_FIRST_SECTIONS(WRITE_SECTION)
	tt_write_hot_sites(page, report, &sites);
	TT_LAST_SECTIONS(WRITE_SECTION)
	tt_vector_clear(&sites);
}

void tt_report_write_summary_text(struct tt_page *page, const struct tt_report *report)
{
	/* Its form is the same wherever it goes. */
	page->terminal_width = 0;
	tt_section_flaw(page, report);
	tt_section_totals(page, report);
	tt_section_pairings(page, report);
	tt_section_unseen_summary(page, report);
}
