/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds some work to a share of the time, however long a session lasts. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* All zeros is full. */
struct tt_ration {
	uint64_t paid_at; /* when the work so far will be within its share */
};

/* Work may take @burst_ns at once, and then one part in @parts. */
static inline bool tt_ration_allows(const struct tt_ration *ration, uint64_t burst_ns,
				    uint64_t parts)
{
	return ration->paid_at < tt_now() + burst_ns * parts;
}

static inline void tt_ration_charge(struct tt_ration *ration, uint64_t spent_ns, uint64_t parts)
{
	uint64_t now = tt_now();

	ration->paid_at = (ration->paid_at > now ? ration->paid_at : now) + spent_ns * parts;
}
