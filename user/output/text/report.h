/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The report, or its summary alone, as text for people. */
#pragma once

#include "model/report.h"
#include "output/writer/page.h"

void tt_report_write_text(struct tt_page *page, const struct tt_report *report);
void tt_report_write_summary_text(struct tt_page *page, const struct tt_report *report);
