/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A parsed report.json. Rules and diffs read nothing else, wherever the report came from. */
#pragma once

#include "compare/json_path.h"
#include "model/domains.h"

struct tt_saved_report {
	cJSON *root;
	struct tt_coverage coverage[TT_FIELD_COUNT]; /* but for the verdicts */
	struct tt_coverage domains[TT_DOMAIN_COUNT];
	bool is_cut;	      /* it is of a trace file that was cut short */
	const char *op_level; /* the value of --ops; "" if the report does not say */
	bool took_stacks, took_heap, took_shapes, ran_collector, only_sampled;
	double window_ns;		   /* the summed length of the captures */
	double seen_share, ops_seen_share; /* what a budget has left of the time; or 1 */
	double probe_ns, probe_share;	   /* the estimated cost, and its share of the time seen */
};

/* @text has a NUL after its @length bytes. @origin names it in errors. */
int tt_saved_report_parse(struct tt_saved_report *report, const char *text, size_t length,
			  const char *origin, struct tt_error *error);
void tt_saved_report_clear(struct tt_saved_report *report);
