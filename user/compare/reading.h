/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A number of a report, with how far it can be trusted. */
#pragma once

#include "compare/profile.h"
#include "compare/selector.h"

struct tt_reading {
	double value; /* 0 if it is unavailable */
	enum tt_status status;
	const char *reason;  /* lives as long as the profile */
	const char *subject; /* what the reason is about, if only a part of the figure; or NULL */
	const char *note;    /* what the figure rightly leaves out, or NULL */
	const char *thinned; /* why some of the time was not seen, or NULL */
	bool no_row;
	bool misses_steps; /* a budget had its probes out, while steps went on being counted */
	double cut_steps;  /* one for each pause: their events count, and they do not */
	double divisor;	   /* how many calls or steps share a time that is added to them; or 0 */
};

/* One figure of two reports. */
struct tt_pair {
	struct tt_reading before, after;
};

/* The worst status stands, with the first reason that was given for it. */
void tt_reading_lower(struct tt_reading *reading, enum tt_status status, const char *reason);

struct tt_reading tt_read(const struct tt_profile *profile, const struct tt_selector *selector);

/* The same in total or per call, for a caller that has found the row. @row may be NULL. */
struct tt_reading tt_read_row(const struct tt_profile *profile, const struct tt_selector *selector,
			      const cJSON *row);

struct tt_reading tt_read_steps(const struct tt_profile *profile);
struct tt_reading tt_reading_per_step(struct tt_reading total, struct tt_reading steps);

/* 0.1 for a tenth more. From 0 to 0 is no change, and from 0 to more is an infinite one. */
double tt_relative_change(double before, double after);

/* Why the change from one side to the other is one of the time that was seen; or NULL. */
const char *tt_pair_thinned(const struct tt_pair *pair, const struct tt_selector *selector);
