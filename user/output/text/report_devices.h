/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sections about work on devices. */
#pragma once

#include "output/report.h"

void tt_section_kernels(struct tt_page *page, const struct tt_report *report);
void tt_section_copies(struct tt_page *page, const struct tt_report *report);
void tt_section_streams(struct tt_page *page, const struct tt_report *report);
void tt_section_syncs(struct tt_page *page, const struct tt_report *report);
