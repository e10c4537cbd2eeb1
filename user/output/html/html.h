/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The report as one page for a browser. Its script, in html/, draws it from the JSON inside it. */
#pragma once

#include "model/report.h"
#include "output/writer/json.h"

/* Fails only with -ENOMEM, before anything is written. */
int tt_report_write_html(FILE *stream, const struct tt_report *report);

/* html_memory.c */
int tt_html_write_curves(struct tt_json *json, const char *key, const struct tt_report *report);
int tt_html_write_flames(struct tt_json *json, const char *key, const struct tt_report *report);
