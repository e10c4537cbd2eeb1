/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/rss.h"

#include "base/clock.h"
#include "target/cgroup_limits.h"
#include "target/process.h"

/* Under the loop's idle tick, so that no tick is passed over. A crowd is sampled less often. */
#define PERIOD (150 * TT_MILLISECOND)
#define PERIOD_OF_EACH (2 * TT_MILLISECOND)

/* A reading follows the records that came before it, so the last one may have to wait. */
struct process {
	uint64_t limit_bytes;
	struct tt_rss_item unsent; /* its time is 0 for none */
};

static int look(struct tt_source_state *state, const struct tt_tracee *tracee, bool edge)
{
	struct process *process = tt_map_find(&state->processes, tracee->number);
	bool reads_limit = edge || !process;
	struct tt_rss_item item = { .time = tt_now(), .process = tracee->number };
	struct tt_rss memory;

	if (tracee->borrows_memory || tt_process_rss(tracee->pid, &memory))
		return 0;
	item.bytes = memory.bytes;
	item.anonymous_bytes = memory.anonymous_bytes;
	item.shared_bytes = memory.shared_bytes + 1;
	item.mapped_bytes = memory.mapped_bytes;
	process = tt_map_obtain(&state->processes, tracee->number, sizeof(*process));
	if (!process)
		return -ENOMEM;
	if (reads_limit)
		process->limit_bytes = tt_headroom_limit(tracee->pid);
	item.limit_bytes = process->limit_bytes;
	/* By then, the pid may have been another's. */
	if (!tt_process_has_exited(tracee->pidfd))
		process->unsent = item;
	return 0;
}

static int look_at_all(struct tt_source_state *state, bool edge)
{
	int result = 0;

	tt_map_each(const struct tt_tracee, tracee, state->tracer->tracees)
		result = result ?: look(state, tracee, edge);
	return result;
}

static int look_last(struct tt_source_state *state)
{
	return look_at_all(state, true);
}

static int send_all(struct tt_source_state *state)
{
	int result = 0;

	tt_map_each(struct process, process, &state->processes) {
		if (!result && process->unsent.time)
			result = tt_sink_put(&state->tracer->sink, TT_ITEM_RSS, &process->unsent,
					     NULL);
		process->unsent.time = 0;
	}
	return result;
}

static int sample_all(struct tt_source_state *state, bool edge)
{
	int result;

	state->polled_at = tt_now();
	result = tt_capture_drain(state->tracer->capture);
	if (result || state->tracer->ended_at)
		return result;
	return look_at_all(state, edge) ?: send_all(state);
}

static int sample_edge(struct tt_source_state *state)
{
	return sample_all(state, true);
}

static int sample_if_due(struct tt_source_state *state)
{
	uint64_t period = TT_MAX(PERIOD, tt_map_count(state->tracer->tracees) * PERIOD_OF_EACH);

	return tt_now() - state->polled_at < period ? 0 : sample_all(state, false);
}

const struct tt_source_type tt_rss_source = {
	.poll[TT_POLL_EDGE] = sample_edge,
	.poll[TT_POLL_ROUND] = sample_if_due,
	.poll[TT_POLL_LAST_LOOK] = look_last,
	.poll[TT_POLL_END] = send_all,
};
