/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "analysis/time/call_samples.h"

/* Call N lasts from 10 N to 10 N + 5. Every other sample falls between two. */
static size_t match(size_t count, size_t lead, bool calls_lead, size_t *room)
{
	tt_cleanup(tt_call_samples_clear) struct tt_call_samples queues = { 0 };
	const struct tt_timed_sample *sample;
	const struct tt_timed_call *call;
	size_t matched = 0;

	for (size_t turn = 0; turn < count + lead; turn++) {
		size_t of_call = turn - (calls_lead ? 0 : lead);
		size_t of_sample = turn - (calls_lead ? lead : 0);
		struct tt_timed_call new_call = { 10 * of_call, 10 * of_call + 5, { of_call } };
		struct tt_timed_sample new_sample = { .time = 10 * of_sample +
							      (of_sample % 2 ? 7 : 3) };

		if (of_call < count)
			cr_assert_eq(tt_call_samples_add_call(&queues, &new_call), 0);
		if (of_sample < count)
			cr_assert_eq(tt_call_samples_add_sample(&queues, &new_sample), 0);
		for (; tt_call_samples_next(&queues, &call, &sample); matched++)
			cr_assert_eq(sample->time, 10 * call->tags[0] + 3);
	}
	*room = queues.calls.capacity + queues.samples.capacity;
	return matched;
}

Test(call_samples, either_may_be_ahead)
{
	size_t room;

	cr_assert_eq(match(20000, 0, true, &room), 10000);
	cr_assert_eq(match(20000, 300, true, &room), 10000);
	cr_assert_eq(match(20000, 300, false, &room), 10000);
}

Test(call_samples, what_waits_is_bounded)
{
	size_t room;

	cr_assert_gt(match(100000, 100000, true, &room), 0);
	cr_assert_lt(room, 20000);
	cr_assert_gt(match(100000, 100000, false, &room), 0);
	cr_assert_lt(room, 20000);
}
