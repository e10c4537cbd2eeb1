/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The policy that holds an overhead budget: costs and times in, the level to trace at out.
 * Time earns credit, samples take their part, and probes spend the rest. Probes come out when they
 * cost more than time earns and the credit is gone, and go back in once there is enough saved to
 * pay for a try.
 */
#pragma once

#include "trace/trace.h"

/* Private, but for @level. Amounts are in nanoseconds. */
struct tt_budget {
	enum tt_level level;
	double rate; /* of earning */
	uint64_t now, earns_from;
	double credit;
	double excess, excess_without_ops; /* what was lately spent beyond the rate */
	double kept;			   /* the credit that ops must leave to the other probes */
	double slice_price;
	uint64_t ops_changed_at, ops_delay;
};

/* What has happened since the last one. */
struct tt_budget_reading {
	uint64_t now;
	uint64_t hits_ns;
	uint64_t op_hits_ns; /* the part of that which suspending ops saves */
	uint64_t linking_ns; /* breakpoints going in and out */
	/* What it takes to put in, or take out, the breakpoints of ops and all others. */
	uint64_t op_sites_ns, other_sites_ns;
	uint64_t sampling_ns;
};

struct tt_budget tt_budget_start(double share, uint64_t now);

/* The most of a target's time that sampling may take, of a budget of @share. */
double tt_budget_sampling_share(double share);

/* The most that the breakpoints of ops may take to go in, unless that has been saved for. */
uint64_t tt_budget_site_allowance(const struct tt_budget *budget);

/*
 * Whether ops should not even go in at the start: their breakpoints are too many for a short
 * capture to pay for, or the other probes have cost too much over a trial.
 */
bool tt_budget_skip_sites(struct tt_budget *budget, uint64_t op_sites_ns);
bool tt_budget_skip_hits(struct tt_budget *budget, uint64_t hits_ns, uint64_t trial_ns);

enum tt_level tt_budget_decide(struct tt_budget *budget, const struct tt_budget_reading *reading);

/* How long the next reading can wait, however costly the target becomes. */
uint64_t tt_budget_timeout(const struct tt_budget *budget);
