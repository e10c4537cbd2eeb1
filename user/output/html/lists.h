/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The report's plain lists for the page, each with the columns that its schema gives it. */
#pragma once

#include "model/report.h"
#include "output/writer/json.h"

void tt_html_write_lists(struct tt_json *json, const char *key, const struct tt_report *report);
