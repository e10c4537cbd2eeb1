/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/throttling.h"

#include "base/clock.h"
#include "target/quota.h"

#define MAX_PROCESSES 64

int tt_throttling_sample(struct tt_process_table *family)
{
	struct tt_tracer *tracer = family->tracer;
	size_t count = 0;
	int result = 0;

	tt_map_each(struct tt_tracee, tracee, &family->tracees) {
		struct tt_throttling_item item = { .process = tracee->number };

		if (result || count == MAX_PROCESSES)
			break;
		if (!tracee->number || !tt_tracee_runtimes(tracer, tracee))
			continue;
		count++;
		item.time = tt_now();
		if (tt_quota_read_throttling(&tracee->cpu, tracee->pid, &item.throttled_ns))
			result = tt_sink_put(&tracer->sink, TT_ITEM_THROTTLING, &item, NULL);
	}
	return result;
}
