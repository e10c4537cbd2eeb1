/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The latest enqueue calls, among which a collector's run finds its own. For an observer alone. */
#pragma once

#include "base/vector.h"

#define TT_MAX_ENQUEUES (1 << 18) /* past this, the older half is forgotten */

struct tt_enqueue {
	uint64_t start, end, frame;
	uint32_t tid;
	uint64_t latest_end; /* of it and all before it: threads end slightly out of order */
};

typedef TT_VECTOR(struct tt_enqueue) tt_enqueues;

int tt_enqueues_add(tt_enqueues *enqueues, struct tt_enqueue enqueue);

/* The call that was open at @time, and had @stack just beneath it; or NULL. */
const struct tt_enqueue *tt_enqueues_find(const tt_enqueues *enqueues, uint64_t time,
					  uint64_t stack);
