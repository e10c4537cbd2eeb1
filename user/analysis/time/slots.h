/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A thread's states over time, in slots that widen so that their number stays bounded. */
#pragma once

#include "model/time.h"

#define TT_MAX_SLOTS 128

/* All zeros is empty. */
struct tt_slots {
	TT_VECTOR(struct tt_time_slot) list; /* in order, and none where no time was seen */
	unsigned int doublings;
};

/* Spreads @slice evenly over the slots that it lies in. Slices may come in any order. */
int tt_slots_add(struct tt_slots *slots, struct tt_time_slot slice);

/* Takes the part before @time off @slice, with its share of each state, and returns it. */
struct tt_time_slot tt_slot_split(struct tt_time_slot *slice, uint64_t time);
