/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * All processes are read in one round, so that a page which they share counts once in its total.
 * A round that stands still waits for some process's mmap lock. It is left behind with that
 * process, and the others go on in a new one.
 */
#include "session/sources/resident.h"

#include "base/clock.h"
#include "session/sources/resident_round.h"

/* Under the loop's idle tick. A longer window needs its readings less close. */
#define SHORTEST_PERIOD (150 * TT_MILLISECOND)
#define LONGEST_PERIOD TT_SECOND
#define LONGEST_MONITOR_PERIOD (5 * TT_SECOND)
#define PERIODS_OF_A_WINDOW 32

/* A rest is so many times as long as the round took of a CPU, and one more for each second. */
#define USUAL_REST 25
#define LEAST_REST 10
#define MOST_REST 100

#define OPENING_WAIT (250 * TT_MILLISECOND)
#define CLOSING_WAIT (10 * TT_SECOND)
#define STUCK_AFTER TT_SECOND

#define LOCKED "its mmap lock stayed taken"
#define TOO_SLOW "reading it took too long"

struct process {
	uint64_t since; /* as in the item */
	struct tt_resident_cache cache;
	struct tt_resident_round *stuck; /* that waits for its lock */
};

struct reader {
	struct tt_resident_round *round;
	uint64_t opened_at; /* 0 outside a window */
	uint64_t due_at;
	bool is_last; /* the round began at the end of the window */
};

static int put_failure(struct tt_source_state *state, uint32_t number, const char *reason)
{
	struct tt_resident_item item = { .time = tt_now(), .process = number };

	return tt_sink_put(&state->tracer->sink, TT_ITEM_RESIDENT, &item, reason);
}

static int put_reading(struct tt_sink *sink, const struct tt_resident_task *task, uint64_t since)
{
	const struct tt_reading *reading = &task->reading;
	struct tt_resident_item item = {
		.time = task->time,
		.since = since,
		.process = task->number,
		.rows = reading->rows.count,
		.flags = (reading->deduced ? TT_READING_DEDUCED : 0) |
			 (reading->changed ? TT_READING_CHANGED : 0) |
			 (task->bound.host_binds ? TT_READING_HOST_BINDS : 0),
		.threads = reading->kernel.threads,
		.libraries = reading->libraries,
		.rss_bytes = reading->kernel.bytes,
		.swap_bytes = reading->kernel.swap_bytes,
		.hugetlb_bytes = reading->kernel.hugetlb_bytes,
		.cgroup = task->bound.cgroup,
		.limit_bytes = task->bound.limit_bytes,
		.cgroup_bytes = task->bound.used_bytes,
		.headroom_bytes = task->bound.headroom_bytes,
	};
	int result = tt_sink_put(sink, TT_ITEM_RESIDENT, &item, NULL);

	tt_vector_each(row, &reading->rows) {
		struct tt_resident_row_item part = { task->number, row->kind, row->deleted,
						     row->sizes };

		result = result ?: tt_sink_put(sink, TT_ITEM_RESIDENT_ROW, &part, row->name);
	}
	return result;
}

static int deliver(struct tt_source_state *state, struct tt_resident_task *task)
{
	struct process *process = tt_map_find(&state->processes, task->number);

	if (!process || task->result == -ESRCH)
		return 0;
	if (task->result)
		return put_failure(state, task->number, strerror(-task->result));
	process->cache = task->cache;
	task->cache = (struct tt_resident_cache){ 0 };
	return put_reading(&state->tracer->sink, task, process->since);
}

static uint64_t next_due(const struct tt_source_state *state, const struct reader *reader)
{
	const struct tt_tracer *tracer = state->tracer;
	const struct tt_resident_round *round = reader->round;
	uint64_t age = tt_now() - reader->opened_at, kept = tracer->options.last_ns ?: UINT64_MAX;
	uint64_t longest = tracer->metrics ? LONGEST_MONITOR_PERIOD : LONGEST_PERIOD;
	uint64_t period = TT_MIN(TT_MIN(age, kept) / PERIODS_OF_A_WINDOW, longest);
	uint64_t rest = round->cpu_ns * TT_MIN(USUAL_REST + age / TT_SECOND, (uint64_t)MOST_REST);

	/* A flight recording must hold a reading when its process dies. */
	rest = TT_MIN(rest, kept / 2);
	/* The first round searches all unnamed memory, which no later one has to. */
	if (round->started_at < reader->opened_at + SHORTEST_PERIOD)
		rest = 0;
	rest = TT_MAX(rest, round->cpu_ns * LEAST_REST);
	return round->started_at + TT_MAX(TT_MAX(period, SHORTEST_PERIOD), rest);
}

/* The task under way keeps the round, so that its process is not tried again meanwhile. */
static int abandon(struct tt_source_state *state, size_t done, const char *reason)
{
	struct reader *reader = state->own;
	uint32_t number = reader->round->tasks.items[done].number;
	struct process *process = tt_map_find(&state->processes, number);

	tt_resident_round_cancel(reader->round);
	reader->due_at = 0;
	if (!process)
		return 0;
	process->stuck = TT_TAKE(reader->round);
	return put_failure(state, number, reason);
}

/* Takes what the round has read so far. */
static int collect(struct tt_source_state *state, const char *why_early)
{
	struct reader *reader = state->own;
	struct tt_resident_round *round = reader->round;
	struct tt_resident_total_item total = { .time = round->started_at,
						.without_frames = !round->has_frames };
	size_t done = round->done;
	int result = 0;

	for (size_t i = 0; !result && i < done; i++) {
		struct tt_resident_task *task = &round->tasks.items[i];

		tt_vector_each(row, &task->reading.rows) {
			total.bytes += row->sizes.unique;
			total.swap_bytes += row->unique_swap_bytes;
		}
		result = deliver(state, task);
	}
	reader->due_at = next_due(state, reader);
	if (!result && done < round->tasks.count)
		result = abandon(state, done, why_early);
	else if (!result && total.bytes)
		result = tt_sink_put(&state->tracer->sink, TT_ITEM_RESIDENT_TOTAL, &total, NULL);
	tt_resident_round_free(&reader->round);
	return result;
}

static int collect_if_over(struct tt_source_state *state)
{
	struct reader *reader = state->own;

	if (!reader->round || (!tt_resident_round_await(reader->round, 0) &&
			       tt_resident_round_idle_ns(reader->round) < STUCK_AFTER))
		return 0;
	return collect(state, LOCKED);
}

static int add_task(struct tt_source_state *state, const struct tt_tracee *tracee, uint64_t since,
		    struct tt_resident_round *round)
{
	bool is_new = !tt_map_find(&state->processes, tracee->number);
	struct process *process =
		tt_map_obtain(&state->processes, tracee->number, sizeof(*process));
	struct tt_resident_task *task;

	if (!process)
		return -ENOMEM;
	if (is_new || !since)
		process->since = since;
	if (process->stuck && tt_resident_round_await(process->stuck, 0))
		tt_resident_round_free(&process->stuck);
	if (process->stuck)
		return put_failure(state, tracee->number, LOCKED);
	if (tracee->borrows_memory || tracee->gone_at || tt_process_has_exited(tracee->pidfd))
		return 0;
	task = tt_vector_add(&round->tasks);
	if (!task)
		return -ENOMEM;
	*task = (struct tt_resident_task){ .pid = tracee->pid,
					   .number = tracee->number,
					   .cache = process->cache };
	process->cache = (struct tt_resident_cache){ 0 };
	return 0;
}

/* @since is for the processes that are new. */
static int start_round(struct tt_source_state *state, uint64_t since)
{
	tt_cleanup(tt_resident_round_free) struct tt_resident_round *round =
		calloc(1, sizeof(*round));
	struct reader *reader = state->own;
	int result = round ? 0 : -ENOMEM;

	tt_map_each(const struct tt_tracee, tracee, state->tracer->tracees)
		result = result ?: add_task(state, tracee, since, round);
	reader->due_at = tt_now() + SHORTEST_PERIOD;
	/* Without a thread to spare, the report says that the processes were not read. */
	if (!result && round->tasks.count && !tt_resident_round_start(round))
		reader->round = TT_TAKE(round);
	return result;
}

/* What a process does once the window is open is no part of its start. */
static int read_start(struct tt_source_state *state)
{
	struct reader *reader = state->own;
	int result;

	tt_resident_round_free(&reader->round);
	*reader = (struct reader){ .opened_at = tt_now() };
	result = start_round(state, 0);
	if (reader->round)
		tt_resident_round_await(reader->round, reader->opened_at + OPENING_WAIT);
	return result;
}

static int read_if_due(struct tt_source_state *state)
{
	struct reader *reader = state->own;
	struct tt_resident_total_item nothing = { .time = tt_now() };
	int result = collect_if_over(state);

	/* A command that the window has launched held nothing before. */
	if (!result && !reader->opened_at) {
		reader->opened_at = nothing.time;
		result = tt_sink_put(&state->tracer->sink, TT_ITEM_RESIDENT_TOTAL, &nothing, NULL);
	}
	return result || reader->round || tt_now() < reader->due_at ? result
								    : start_round(state, tt_now());
}

/* One that is under way may be the only reading of the start, so it is waited for. */
static int start_last(struct tt_source_state *state)
{
	struct reader *reader = state->own;
	int result = collect_if_over(state);

	if (result || reader->round || state->tracer->metrics)
		return result;
	reader->is_last = true;
	return start_round(state, tt_now());
}

static int read_end(struct tt_source_state *state)
{
	struct reader *reader = state->own;
	uint64_t deadline = tt_now() + CLOSING_WAIT;
	int result = 0;

	/* A monitor makes no last report. */
	while (!result && !state->tracer->metrics && (reader->round || !reader->is_last)) {
		if (!reader->round) {
			result = start_last(state);
		} else if (tt_resident_round_await(reader->round, tt_now() + 10 * TT_MILLISECOND) ||
			   tt_resident_round_idle_ns(reader->round) >= STUCK_AFTER) {
			/* Those behind a stuck process get a round of their own. */
			reader->is_last &= tt_resident_round_await(reader->round, 0);
			result = collect(state, LOCKED);
		} else if (tt_now() >= deadline) {
			result = collect(state, TOO_SLOW);
		}
		reader->is_last |= tt_now() >= deadline;
	}
	tt_resident_round_free(&reader->round);
	*reader = (struct reader){ 0 };
	return result;
}

static void clear_process(void *value)
{
	struct process *process = value;

	tt_resident_cache_clear(&process->cache);
	tt_resident_round_free(&process->stuck);
}

static void clear(void *own)
{
	tt_resident_round_free(&((struct reader *)own)->round);
}

const struct tt_source_type tt_resident_source = {
	.poll[TT_POLL_OPENING] = read_start,
	.poll[TT_POLL_EDGE] = collect_if_over,
	.poll[TT_POLL_ROUND] = read_if_due,
	.poll[TT_POLL_EXIT] = collect_if_over,
	.poll[TT_POLL_LAST_LOOK] = start_last,
	.poll[TT_POLL_SHUT] = read_end,
	.clear_process = clear_process,
	.own_size = sizeof(struct reader),
	.clear = clear,
};
