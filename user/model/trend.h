/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells growth that goes on, evenly or in bursts, from a step and from growth that levels off. */
#pragma once

#include "base/clock.h"
#include "base/common.h"

#define TT_PERIODS 32
#define TT_SHORTEST_TREND (2 * TT_SECOND)

/* Memory that came and stayed, by when it came. All zeros is empty. */
struct tt_gains {
	uint64_t start_ns, end_ns; /* what the periods divide */
	float bytes[TT_PERIODS];
};

/* A @time outside the periods adds nothing. */
void tt_gains_add(struct tt_gains *gains, uint64_t time, uint64_t bytes);

/* The same for what came at some time between two readings. */
void tt_gains_spread(struct tt_gains *gains, uint64_t since, uint64_t until, uint64_t bytes);

/* Both must have the same periods, unless one is empty. */
void tt_gains_merge(struct tt_gains *sum, const struct tt_gains *part);

/* What was gained from @since to @until, less large single steps, if it kept coming; else 0. */
int64_t tt_gains_trend(const struct tt_gains *gains, uint64_t since, uint64_t until);

/* The part of all that was gained which came after the period of @since, or 1 at the start. */
double tt_gains_share_since(const struct tt_gains *gains, uint64_t since);

/* Whether ever less was gained for the @work done, until @until. */
bool tt_gains_dwindle(const struct tt_gains *gains, const struct tt_gains *work, uint64_t until);

/* Whether nothing much came for an eighth of the time, between two periods in which it did. */
bool tt_gains_have_gaps(const struct tt_gains *gains);

/* Some of the live blocks of a site, over the busy time of their process's last capture. */
struct tt_block_set {
	struct tt_gains gains;
	uint64_t blocks, least_bytes, most_bytes;
	uint64_t least_age_ns; /* that a block may have needed to be among them */
};

void tt_block_set_merge(struct tt_block_set *sum, const struct tt_block_set *part);
