/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a rule for one kind of finding is: a function of the report, which it does not change. */
#pragma once

#include "model/report.h"

/* The answer of a rule. */
struct tt_check {
	TT_VECTOR(struct tt_finding_row) found; /* worst first */
	struct tt_names messages;
	const char *unchecked; /* a constant that says why it may have found nothing; or "" */
	bool unasked;	       /* that is only the lack of an option */
	bool by_samples;       /* this time, it needed no events */
};

struct tt_finding_rule {
	const char *kind;
	/* @report has the findings of the rules before this one. */
	int (*find)(const struct tt_report *report, struct tt_check *check);
	bool needs_no_events; /* so neither a pause nor a loss hides anything from it */
	bool merges; /* its findings at one call site in several processes are told as one */
};

/* The message gives the evidence. The kind is filled in later. All texts are copied. */
int tt_check_add(struct tt_check *check, struct tt_finding_row finding, const char *format, ...)
	TT_PRINTF(3, 4);

void tt_check_clear(struct tt_check *check);
