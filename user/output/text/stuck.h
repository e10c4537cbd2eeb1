/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sections of the text that say what had not moved at the end. */
#pragma once

#include "output/report.h"

void tt_section_silence(struct tt_page *page, const struct tt_report *report);
void tt_section_open_waits(struct tt_page *page, const struct tt_report *report);
void tt_section_threads(struct tt_page *page, const struct tt_report *report);
