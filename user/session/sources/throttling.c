/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/throttling.h"

#include "base/clock.h"
#include "target/cgroup_limits.h"

#define MAX_PROCESSES 64
#define PERIOD (100 * TT_MILLISECOND)

static int sample(struct tt_source_state *state)
{
	struct tt_tracer *tracer = state->tracer;
	size_t count = 0;
	int result = 0;

	tt_map_each(struct tt_tracee, tracee, tracer->tracees) {
		struct tt_throttling_item item = { .process = tracee->number };
		struct tt_controller *cpu;

		if (result || count == MAX_PROCESSES)
			break;
		if (!tt_catalog_runtimes(tracer->catalog, tracee->packs))
			continue;
		count++;
		cpu = tt_map_obtain(&state->processes, tracee->number, sizeof(*cpu));
		if (!cpu)
			return -ENOMEM;
		item.time = tt_now();
		if (tt_cgroup_throttled_ns(cpu, tracee->pid, &item.throttled_ns))
			result = tt_sink_put(&tracer->sink, TT_ITEM_THROTTLING, &item, NULL);
	}
	return result;
}

static int sample_if_due(struct tt_source_state *state)
{
	if (tt_now() - state->polled_at < PERIOD)
		return 0;
	state->polled_at = tt_now();
	return sample(state);
}

static void clear_process(void *cpu)
{
	tt_controller_clear(cpu);
}

const struct tt_source_type tt_throttling_source = {
	.poll[TT_POLL_OPEN_ROUND] = sample_if_due,
	.poll[TT_POLL_END] = sample,
	.clear_process = clear_process,
};
