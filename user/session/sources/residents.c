/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/residents.h"

#include "base/clock.h"
#include "target/headroom.h"
#include "target/resident.h"

/* Under the loop's idle tick, so that no tick is passed over. A crowd is sampled less often. */
#define PERIOD (150 * TT_MILLISECOND)
#define PERIOD_OF_EACH (2 * TT_MILLISECOND)

static int sample(struct tt_tracer *tracer, struct tt_tracee *tracee, bool edge)
{
	struct tt_rss_item item = { .time = tt_now(), .process = tracee->number };
	struct tt_resident memory;

	if (!tracee->number || tracee->borrows_memory || tt_resident_read(tracee->pid, &memory))
		return 0;
	item.bytes = memory.bytes;
	item.anonymous_bytes = memory.anonymous_bytes;
	item.mapped_bytes = memory.mapped_bytes;
	if (edge || !tracee->knows_limit)
		tracee->memory_limit = tt_headroom_limit(tracee->pid);
	tracee->knows_limit = true;
	item.limit_bytes = tracee->memory_limit;
	/* By then, the pid may have been another's. */
	if (tt_process_has_exited(tracee->pidfd))
		return 0;
	return tt_sink_put(&tracer->sink, TT_ITEM_RSS, &item, NULL);
}

int tt_residents_sample(struct tt_process_table *family, bool edge)
{
	uint64_t period = TT_MAX(PERIOD, tt_map_count(&family->tracees) * PERIOD_OF_EACH);
	uint64_t now = tt_now();
	int result;

	if (!edge && now - family->sampled_at < period)
		return 0;
	family->sampled_at = now;
	result = tt_capture_drain(family->tracer->capture);
	tt_map_each(struct tt_tracee, tracee, &family->tracees)
		result = result ?: sample(family->tracer, tracee, edge);
	return result;
}
