/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "output/report.h"

void tt_section_overhead(struct tt_page *page, const struct tt_report *report);
