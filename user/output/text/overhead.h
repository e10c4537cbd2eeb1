/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "output/report.h"
#include "output/writer/json.h"

void tt_section_overhead(struct tt_page *page, const struct tt_report *report);
void tt_write_budget(struct tt_json *json, const char *key, const struct tt_report *report);

/* Rounded to a millionth, for JSON; 0 of nothing. */
double tt_share_of(uint64_t part, uint64_t whole);
