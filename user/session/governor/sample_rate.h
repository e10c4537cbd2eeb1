/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The policy that keeps sampling within its part of a budget. Each thread pays for its own samples,
 * so what counts is their share of the running time, and not their sum over all threads.
 */
#pragma once

#include "base/common.h"

/* Running totals, for all targets together. */
struct tt_sample_reading {
	uint64_t now, cost_ns, running_ns;
};

/* Private, but for the first two. */
struct tt_sample_rate {
	uint64_t period_ns;
	double share; /* of the targets' time, that sampling has lately taken */
	double allowed;
	uint64_t shortest_ns;
	struct tt_sample_reading last;
};

struct tt_sample_rate tt_sample_rate_start(uint64_t wanted_ns, double allowed,
					   struct tt_sample_reading reading);
void tt_sample_rate_update(struct tt_sample_rate *rate, struct tt_sample_reading reading);

/* Whether it is as low as it goes. What is left is the cost of context switches. */
bool tt_sample_rate_is_lowest(const struct tt_sample_rate *rate);
