/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "model/report.h"

/* Draws the findings, worst first, from the rest of a finished report. */
int tt_findings_report(struct tt_report *report);

/* Adds what it finds, worst first. *@unseen is for a constant that says why it may find nothing. */
typedef int tt_rule(struct tt_report *report, const char **unseen);

/* The message gives the evidence. The kind is filled in for the rule; the advice is a constant. */
int tt_finding_add(struct tt_report *report, struct tt_finding_row finding, const char *format, ...)
	TT_PRINTF(3, 4);

/* findings_calls.c */
tt_rule tt_find_failed_allocations, tt_find_blocking_syncs;
