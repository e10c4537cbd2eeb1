/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The totals of a thread, and the samples that divide them. A sample's weight only says how much it
 * counts beside the others of its state, so a lost one moves no time out of that state.
 */
#pragma once

#include "base/map.h"
#include "model/time.h"

/* Where a thread stood. Its bits are the key of a map. */
union tt_spot {
	struct {
		uint64_t op : 32; /* see tt_op_name() */
		uint64_t stack : 20;
		uint64_t state : 3;
		uint64_t use : 3;
		uint64_t in_pool : 1;	/* the thread only helps others with their ops */
		uint64_t of_caller : 1; /* the thread calls the model, here or elsewhere */
		uint64_t idle : 1;
		uint64_t folds : 2; /* how much of the stack was given up, for want of room */
	};
	uint64_t key;
};

/* All zeros is empty. */
struct tt_profile {
	uint64_t ns[TT_STATE_COUNT];
	bool calls_model;
	struct tt_map weights; /* struct tt_estimate by spot; its variance is the sum of squares */
};

/* An error ends the walk, and is its result. */
typedef int tt_spot_fn(void *context, union tt_spot spot, const struct tt_estimate *time);

/* In a map of struct tt_estimate by spot. */
int tt_spots_add(void *map, union tt_spot spot, const struct tt_estimate *time);

/* @samples that stand for @ns together. */
int tt_profile_add_sample(struct tt_profile *profile, union tt_spot spot, uint64_t ns,
			  uint64_t samples);

/* Moves the time and the samples of @states, which are bits, to @sum. */
int tt_profile_move(struct tt_profile *sum, struct tt_profile *profile, uint32_t states);

/* Gives each spot its part. The parts of a state add up to its total, to the nanosecond. */
int tt_profile_divide(const struct tt_profile *profile, tt_spot_fn *take, void *context);
