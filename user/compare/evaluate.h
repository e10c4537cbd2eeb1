/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Evaluates a rule on one report or two. A rule never passes on what was not seen. */
#pragma once

#include "compare/rule.h"
#include "compare/saved_report.h"

/* Of several rules, the last in this order decides. */
enum tt_outcome {
	TT_PASSED,
	TT_UNDECIDED,
	TT_MATCHED,
};

struct tt_rule_result {
	enum tt_outcome outcome;
	char explanation[1024]; /* the value, or what stood in the way; "" for a plain pass */
};

/* Only a rule on a change reads @before; for others it may be NULL. */
struct tt_rule_result tt_rule_evaluate(const struct tt_rule *rule,
				       const struct tt_saved_report *before,
				       const struct tt_saved_report *after, bool allow_partial);
