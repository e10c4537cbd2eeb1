/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Looks up the figure that a selector names in a report, with how far it can be trusted. */
#pragma once

#include "compare/saved_report.h"
#include "compare/selector.h"

struct tt_query_result {
	double value; /* 0 if it is unavailable */
	enum tt_status status;
	const char *reason;  /* lives as long as the report */
	const char *subject; /* what the reason is about, if only a part of the figure; or NULL */
	const char *note;    /* what the figure rightly leaves out, or NULL */
	const char *unseen_time; /* why some of the time was not seen, or NULL */
	bool no_row;
	bool misses_steps; /* a budget had its probes out, while steps went on being counted */
	bool spans_pauses; /* the reverse */
	double cut_steps;  /* one for each pause: their events count, and they do not */
	double divisor;	   /* how many calls or steps share a time that is added to them; or 0 */
};

/* One figure of two reports. */
struct tt_pair {
	struct tt_query_result before, after;
};

static inline enum tt_status tt_pair_status(const struct tt_pair *pair)
{
	return TT_MAX(pair->before.status, pair->after.status);
}

/* The worst status stands, with the first reason that was given for it. */
void tt_query_lower(struct tt_query_result *result, enum tt_status status, const char *reason);

struct tt_query_result tt_query(const struct tt_saved_report *report,
				const struct tt_selector *selector);

/* For a caller that has found the row, or NULL. It has its total's coverage, but no domain's. */
struct tt_query_result tt_query_row(const struct tt_saved_report *report,
				    const struct tt_selector *selector, const cJSON *row);

struct tt_query_result tt_query_steps(const struct tt_saved_report *report);

/* 0.1 for a tenth more. From 0 to 0 is no change, and from 0 to more is an infinite one. */
double tt_relative_change(double before, double after);

/* Why the change from one side to the other is one of the time that was seen; or NULL. */
const char *tt_pair_unseen_time(const struct tt_pair *pair, const struct tt_selector *selector);
