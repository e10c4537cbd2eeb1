/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Two jobs name their groups alike and may count their collectives in step, so only their
 * connections tell them apart. These are read when a process is first seen in a group, since it may
 * be gone by the end; and at the end, since a job that hangs is never seen in one.
 */
#include "session/sources/peers.h"

#include "base/clock.h"
#include "target/connections.h"

#define TIMES_ITS_COST 20 /* the least pause between two readings */

struct peers {
	uint64_t joins; /* that the last reading took account of */
	uint64_t not_before;
};

struct reading {
	struct tt_source_state *state;
	struct tt_map numbers; /* of the processes, by pid */
};

/* Each is told once. */
static int put_peer(struct tt_source_state *state, uint32_t process, uint32_t peer)
{
	struct tt_map *told = tt_map_obtain(&state->processes, process, sizeof(*told));
	struct tt_peer_item item = { process, peer };

	if (told && (tt_map_find(told, peer) || tt_map_count(told) > TT_MAX_PEERS))
		return 0;
	if (!told || !tt_map_obtain(told, peer, sizeof(bool)))
		return -ENOMEM;
	return tt_sink_put(&state->tracer->sink, TT_ITEM_PEER, &item, NULL);
}

static int visit_connection(void *context, pid_t pid, pid_t peer)
{
	const struct reading *reading = context;

	return put_peer(reading->state, *(uint32_t *)tt_map_find(&reading->numbers, pid),
			*(uint32_t *)tt_map_find(&reading->numbers, peer));
}

static int list_processes(struct reading *reading)
{
	const struct tt_tracer *tracer = reading->state->tracer;

	tt_map_each(const struct tt_tracee, tracee, tracer->tracees) {
		uint32_t *number;

		if (!(tracer->sample_only || tt_catalog_runtimes(tracer->catalog, tracee->packs)) ||
		    tracee->borrows_memory || tt_process_has_exited(tracee->pidfd))
			continue;
		number = tt_map_obtain(&reading->numbers, tracee->pid, sizeof(*number));
		if (!number)
			return -ENOMEM;
		*number = tracee->number;
	}
	return 0;
}

static int read_peers(struct tt_source_state *state)
{
	struct reading reading = { .state = state };
	struct peers *peers = state->own;
	tt_connection_ends ends = { 0 };
	uint64_t start = tt_now();
	int result = list_processes(&reading);

	peers->joins = tt_analysis_group_joins(state->analysis);
	if (tt_map_count(&reading.numbers) > 1) {
		tt_map_each(const uint32_t, number, &reading.numbers)
			result = result ?: tt_connections_add(&ends, (pid_t)tt_map_key(number));
		result = result ?: tt_connections_match(&ends, visit_connection, &reading);
	}
	tt_vector_clear(&ends);
	tt_map_clear(&reading.numbers);
	peers->not_before = tt_now() + (tt_now() - start) * TIMES_ITS_COST;
	return result;
}

static int read_if_due(struct tt_source_state *state)
{
	const struct peers *peers = state->own;

	if (peers->joins == tt_analysis_group_joins(state->analysis) ||
	    tt_now() < peers->not_before)
		return 0;
	return read_peers(state);
}

static void clear_process(void *told)
{
	tt_map_clear(told);
}

const struct tt_source_type tt_peers_source = {
	.poll[TT_POLL_ROUND] = read_if_due,
	.poll[TT_POLL_END] = read_peers,
	.clear_process = clear_process,
	.own_size = sizeof(struct peers),
};
