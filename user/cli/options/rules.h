/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --fail-on and --allow-partial, as an argp child. A wrong rule ends the program, with status 2. */
#pragma once

#include <argp.h>

#include "base/vector.h"
#include "compare/evaluate.h"

/* All zeros is empty. */
struct tt_rule_options {
	TT_VECTOR(struct tt_rule) rules;
	bool allow_partial;
	bool changes; /* set beforehand by a command that has two reports */
};

extern const struct argp tt_rules_argp;

void tt_rule_options_clear(struct tt_rule_options *options);

/* Both say what matched or could not be judged, and return an exit status. */
int tt_rules_judge(const struct tt_rule_options *options, const struct tt_report *report);
int tt_rules_judge_change(const struct tt_rule_options *options,
			  const struct tt_saved_report *before,
			  const struct tt_saved_report *after);
