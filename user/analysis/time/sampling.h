/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When sampling went on, what it missed, and so how far the tables of time can be trusted. */
#pragma once

#include "analysis/core/stream.h"

/* Of the last stretch of sampling; 0 before the first. */
uint64_t tt_sampling_start(const struct tt_analysis *analysis);
uint64_t tt_sampling_period(const struct tt_analysis *analysis);

/* Its span leaves out a stretch that goes on. */
struct tt_sampling_row tt_sampling_so_far(const struct tt_analysis *analysis);

bool tt_sampling_is_on(const struct tt_analysis *analysis);
