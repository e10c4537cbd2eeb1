/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A thread that is on no CPU is read from outside. One that is on a CPU gets a timer, whose first
 * tick copies its stack. Since a thread may change sides meanwhile, both are tried until one works.
 */
#include "session/stacks/standing.h"

#include "base/clock.h"

#define PATIENCE (200 * TT_MILLISECOND)
#define POLL_MILLISECONDS 2
#define GIL_ROUNDS 8

static int take_record(void *context, const struct tt_record *record)
{
	const struct tt_thread_snapshot *copy = (const void *)record->values;
	struct tt_standing_reader *reader = context;
	struct tt_snapshot snapshot;

	if (record->kind == TT_RECORD_PYTHON_CODE)
		return tt_python_cache_put_code(&reader->symbolizer->python, record);
	snapshot = tt_snapshot_at(&copy->registers);
	snapshot.start = copy->start;
	snapshot.bytes = copy->bytes;
	snapshot.size = copy->size;
	tt_vector_each(standing, reader->threads) {
		if (standing->known || standing->tid != (pid_t)record->thread)
			continue;
		standing->known = standing->running = true;
		standing->place.holds_gil = copy->python.flags & TT_PYTHON_HOLDS_GIL;
		return tt_merge_sample(reader->symbolizer, record->process, reader->process.pid,
				       &snapshot, &copy->python, &standing->place.merged);
	}
	return 0;
}

static int read_from_outside(struct tt_standing_reader *reader, struct tt_standing *standing)
{
	struct tt_blocked_process *process = &reader->process;
	int result = 0;

	if (!tt_thread_read_state(process->pid, standing->tid, &standing->thread))
		standing->thread.letter = 0;
	standing->running = false;
	standing->place = (struct tt_thread_place){ .merged.op = "" };
	if (!strchr("ZX", standing->thread.letter))
		result = tt_blocked_read(reader->symbolizer, process, standing->tid,
					 &standing->place);
	standing->known = !result;
	return result == -EAGAIN ? 0 : result;
}

/* Returns how many threads are still unknown, or a negative errno. */
static int read_unknown(struct tt_standing_reader *reader)
{
	int left = 0;

	tt_vector_each(standing, reader->threads) {
		int result = standing->known ? 0 : read_from_outside(reader, standing);

		if (result)
			return result;
		left += !standing->known;
	}
	return left;
}

static int start_timers(struct tt_standing_reader *reader)
{
	const struct tt_blocked_process *process = &reader->process;
	struct tt_error note;
	int result = 0;

	if (reader->refused)
		return 0;
	if (!reader->snapshots)
		result = tt_snapshots_open(take_record, reader, &reader->snapshots);
	tt_vector_each(standing, reader->threads) {
		if (!result && !standing->known)
			result = tt_snapshots_ask(reader->snapshots, process->number,
						  process->python, standing->tid);
		if (result == -ESRCH)
			result = 0;
	}
	if (!result)
		return 0;
	reader->refused = result != -E2BIG;
	tt_error_set(&note,
		     "threads that stay on a CPU may have no stack: cannot sample them (%s); that "
		     "needs BPF and perf_event_open",
		     strerror(-result));
	return tt_frame_table_note(&reader->symbolizer->frames, note.message);
}

static int read_all(struct tt_standing_reader *reader)
{
	int left = read_unknown(reader);
	uint64_t deadline;

	if (left > 0)
		left = start_timers(reader) ?: left;
	for (deadline = tt_now() + PATIENCE; left > 0 && tt_now() < deadline;) {
		if (reader->snapshots)
			left = tt_snapshots_poll(reader->snapshots, POLL_MILLISECONDS);
		else
			usleep(POLL_MILLISECONDS * 1000);
		left = left < 0 ? left : read_unknown(reader);
	}
	if (reader->snapshots)
		tt_snapshots_cancel(reader->snapshots);
	return TT_MIN(left, 0);
}

static bool contends(const struct tt_standing *standing)
{
	return standing->place.for_gil || standing->place.holds_gil;
}

/* The threads are read in turn, so the GIL may have changed hands between two of them. */
static bool has_odd_gil(const tt_standings *threads)
{
	size_t holders = 0, contenders = 0;

	tt_vector_each(standing, threads) {
		holders += standing->place.holds_gil;
		contenders += contends(standing);
	}
	return contenders && holders != 1;
}

int tt_standings_read(struct tt_standing_reader *reader, tt_standings *threads)
{
	int result;

	reader->threads = threads;
	result = read_all(reader);
	for (int round = 0; !result && round < GIL_ROUNDS && has_odd_gil(threads); round++) {
		tt_vector_each(standing, threads)
			if (contends(standing) || standing->running || standing->place.preempted)
				standing->known = false;
		result = read_all(reader);
	}
	tt_map_clear(&reader->process.threads);
	return result;
}

void tt_standing_reader_clear(struct tt_standing_reader *reader)
{
	tt_snapshots_close(&reader->snapshots);
	tt_inspector_close(&reader->process.inspector);
}
