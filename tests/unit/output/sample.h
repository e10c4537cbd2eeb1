/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "model/report.h"

/* A report with something in every section, from a target that calls its op and itself @name. */
struct tt_report *sample_report(const char *name);

void sample_add_device_memory(struct tt_report *report);

/* Checks that @text fits the page, has no control character, and no line that ends in a space. */
void expect_tidy(const char *text);

/* Checks that a line of @text matches the extended regular expression. */
void expect_line(const char *text, const char *expression);
