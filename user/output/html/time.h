/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the page draws its threads and its flame graph of time from, cut to a bounded size. */
#pragma once

#include "model/report.h"
#include "output/writer/json.h"

int tt_html_write_time(struct tt_json *json, const char *key, const struct tt_report *report);
