/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The workers of one server have the same troubles. Each has its finding, and one is shown. */
#pragma once

#include "model/report.h"

/* Without its command, which names a process, and the space before that. */
int tt_advice_length(const struct tt_finding_row *finding);

bool tt_findings_are_alike(const struct tt_finding_row *a, const struct tt_finding_row *b);

/* How many of the report's findings @finding stands for, itself included; 0 if it is a repeat. */
size_t tt_finding_stands_for(const struct tt_report *report, const struct tt_finding_row *finding);
