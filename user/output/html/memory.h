/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the charts and the flame graphs of the page are drawn from, cut to a bounded size. */
#pragma once

#include "model/report.h"
#include "output/writer/json.h"

int tt_html_write_curves(struct tt_json *json, const char *key, const struct tt_report *report);
int tt_html_write_flames(struct tt_json *json, const char *key, const struct tt_report *report);
