/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/enqueues.h"

/* No thread enters a driver with less stack left, so what lies this close is on the same one. */
#define MAX_STACK_USE (32 << 10)

/* How many calls of other threads may end while the wanted one lasts. It bounds a vain search. */
#define MAX_OVERTAKERS 4096

int tt_enqueues_add(tt_enqueues *enqueues, struct tt_enqueue enqueue)
{
	if (enqueues->count == TT_MAX_ENQUEUES) {
		enqueues->count /= 2;
		memcpy(enqueues->items, enqueues->items + enqueues->count,
		       enqueues->count * sizeof(enqueue));
	}
	enqueue.latest_end =
		TT_MAX(enqueue.end, enqueues->count ? tt_vector_last(enqueues)->latest_end : 0);
	return tt_vector_push(enqueues, enqueue);
}

const struct tt_enqueue *tt_enqueues_find(const tt_enqueues *enqueues, uint64_t time,
					  uint64_t stack)
{
	size_t first = tt_bisect(i, enqueues->count, enqueues->items[i].latest_end < time);

	for (size_t i = first; i < enqueues->count && i <= first + MAX_OVERTAKERS; i++) {
		const struct tt_enqueue *enqueue = &enqueues->items[i];

		if (enqueue->start < time && time < enqueue->end &&
		    enqueue->frame - stack < MAX_STACK_USE)
			return enqueue;
	}
	return NULL;
}
