/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/report.h"

#include "output/text/sections.h"

#define WRITE_SECTION(name) tt_section_##name(page, report);

void tt_report_write_text(struct tt_page *page, const struct tt_report *report)
{
	TT_SECTIONS(WRITE_SECTION)
}

void tt_report_write_summary_text(struct tt_page *page, const struct tt_report *report)
{
	tt_section_flaw(page, report);
	tt_section_totals(page, report);
	tt_section_pairings(page, report);
	tt_section_unseen(page, report);
}
