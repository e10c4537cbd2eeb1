/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A parsed report.json. Rules and diffs read nothing else, wherever the report came from. */
#pragma once

#include "compare/json_path.h"
#include "model/domains.h"

struct tt_saved_report {
	cJSON *root;
	struct tt_coverage coverage[TT_FIELD_COUNT]; /* but for the verdicts */
	struct tt_coverage domains[TT_DOMAIN_COUNT];
};

/* @text has a NUL after its @length bytes. @origin names it in errors. */
int tt_saved_report_parse(struct tt_saved_report *report, const char *text, size_t length,
			  const char *origin, struct tt_error *error);
void tt_saved_report_clear(struct tt_saved_report *report);

/* Whether it is of a trace file that was cut short. */
bool tt_saved_is_cut(const struct tt_saved_report *report);

/* The summed length of the captures. */
double tt_saved_window_ns(const struct tt_saved_report *report);

/* What a budget has left of the time, for all probes and for those of ops: 1 if it took nothing. */
double tt_saved_seen_share(const struct tt_saved_report *report, bool ops);

/* The value of --ops; "" if the report does not say. */
const char *tt_saved_op_level(const struct tt_saved_report *report);
