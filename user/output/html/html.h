/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The report as one page for a browser. Its script, in html/, draws it from the JSON inside it. */
#pragma once

#include <stdio.h>

#include "model/report.h"

/* Fails only with -ENOMEM, before anything is written. */
int tt_report_write_html(FILE *stream, const struct tt_report *report);
