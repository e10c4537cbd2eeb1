/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts the floating-point operations of an op, by the formulas of its pack. */
#pragma once

#include "analysis/ops/formulas.h"

/* Of the op that @call is; NULL if it has none. */
const struct tt_formula *tt_flops_formula(const struct tt_hit *hit, const struct tt_call *call);

/*
 * At the exit of an op, as often as wanted. False if it has no figure, or if an op inside it had
 * one, which would be counted twice.
 */
bool tt_flops_count(const struct tt_hit *hit, const struct tt_call *call,
		    const struct tt_inputs *inputs, struct tt_flops *flops);

/* Whether the time of the call is that of its arithmetic, and not of a launch on a device. */
bool tt_flops_ran_here(const struct tt_hit *hit, const struct tt_call *call,
		       const struct tt_inputs *inputs);

struct tt_flop_sum {
	uint64_t calls, flop;	  /* of those that have a figure */
	uint64_t timed_calls, ns; /* of those among them that ran here */
};

/* At the exit of an op. */
void tt_flop_sum_add(struct tt_flop_sum *sum, const struct tt_hit *hit, const struct tt_call *call);
