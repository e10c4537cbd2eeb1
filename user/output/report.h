/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "model/report.h"
#include "output/writer/json.h"
#include "output/writer/page.h"

void tt_report_write_json(FILE *stream, const struct tt_report *report);
void tt_report_write_text(struct tt_page *page, const struct tt_report *report);
void tt_report_write_summary_text(struct tt_page *page, const struct tt_report *report);

void tt_summary_write_json(struct tt_json *json, const char *key,
			   const struct tt_profile_summary *summary);
void tt_coverage_write_json(struct tt_json *json, const char *key, const struct tt_report *report);
void tt_write_stack(struct tt_json *json, struct tt_stack stack);
