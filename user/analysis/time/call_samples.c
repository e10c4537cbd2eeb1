/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/time/call_samples.h"

#define MAX_CALLS 8192
#define MAX_SAMPLES 1024

/* What has been taken is dropped only when room is wanted, so that little is moved. */
#define ENQUEUE(vector, first, limit, item)                                  \
	({                                                                   \
		if ((vector)->count == (limit))                              \
			(first) = TT_MAX(first, (limit) / 2);                \
		if ((first) && (first) >= (vector)->count / 2) {             \
			(vector)->count -= (first);                          \
			memmove((vector)->items, (vector)->items + (first),  \
				(vector)->count * sizeof(*(vector)->items)); \
			(first) = 0;                                         \
		}                                                            \
		tt_vector_push(vector, item);                                \
	})

int tt_call_samples_add_call(struct tt_call_samples *queues, const struct tt_timed_call *call)
{
	return ENQUEUE(&queues->calls, queues->first_call, MAX_CALLS, *call);
}

int tt_call_samples_add_sample(struct tt_call_samples *queues, const struct tt_timed_sample *sample)
{
	return ENQUEUE(&queues->samples, queues->first_sample, MAX_SAMPLES, *sample);
}

bool tt_call_samples_next(struct tt_call_samples *queues, const struct tt_timed_call **call,
			  const struct tt_timed_sample **sample)
{
	while (queues->first_call < queues->calls.count &&
	       queues->first_sample < queues->samples.count) {
		*call = &queues->calls.items[queues->first_call];
		*sample = &queues->samples.items[queues->first_sample];
		if ((*sample)->time > (*call)->end) {
			queues->first_call++;
			continue;
		}
		queues->first_sample++;
		if ((*sample)->time >= (*call)->start)
			return true;
	}
	return false;
}

void tt_call_samples_clear(struct tt_call_samples *queues)
{
	tt_vector_clear(&queues->calls);
	tt_vector_clear(&queues->samples);
	queues->first_call = queues->first_sample = 0;
}
