/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/reader.h"

#include "base/clock.h"
#include "session/sampling/events.h"
#include "session/sampling/outside.h"
#include "session/sampling/pace.h"
#include "session/sampling/program.h"
#include "target/memory/mmap_lock.h"

#define SIGHTINGS_PER_POLL 256

/* A child may be gone before the loop has told of it. */
#define MAX_STRAYS 4096
#define STRAY_LIFETIME (10 * TT_SECOND)

struct process {
	struct tt_program program;
	bool without_events, was_stuck;
	uint64_t lock_tried_at;
	struct tt_event_policy policy;
	struct tt_event_setting setting;
};

struct reader {
	struct tt_pipeline *pipeline;
	struct tt_sampler *sampler;
	struct tt_map processes; /* by pid */
	struct tt_map strays;	 /* by the id of a thread: the reading at its exit */
	struct tt_programs programs;
	struct tt_outside outside;
	struct tt_pace pace;
	struct tt_poll_load load;
	size_t new_threads; /* since the last poll */
	uint64_t poll_at;
};

/* Of the record, only @size bytes. @process is NULL for a copy of Python code. */
static void send_record(struct reader *reader, const struct process *process,
			const struct tt_record *record, size_t size)
{
	struct tt_message head = { .kind = TT_MESSAGE_RECORD, .size = size };

	if (process) {
		head.process = process->program.process;
		head.odds = (struct tt_odds){ reader->pace.absence_ns, reader->pace.sighting_ns,
					      process->setting.duty };
	}
	tt_queue_put(&reader->pipeline->records, &head, record, NULL);
}

static void attach(struct reader *reader, struct process *process, uint64_t timer_ns)
{
	struct tt_error error;
	int threads;

	process->setting = (struct tt_event_setting){ .timer_ns = timer_ns, .duty = 1 };
	threads = tt_sampler_attach(reader->sampler, process->program.pid, timer_ns, &error);
	process->without_events = threads < 0;
	reader->new_threads += TT_MAX(threads, 0);
	if (!process->without_events)
		return;
	tt_error_prefix(&error, "threads have totals, but no stacks while they run");
	tt_put_note(&reader->pipeline->records, process->program.process, error.message);
}

static void keep_stray(struct reader *reader, const struct tt_record *record)
{
	void *stray;

	if (tt_reading_of(record)->occasion != TT_AT_EXIT)
		return;
	if (tt_map_count(&reader->strays) == MAX_STRAYS) {
		tt_map_remove(&reader->strays, tt_map_oldest(&reader->strays));
		reader->pipeline->dropped++;
	}
	stray = tt_map_obtain(&reader->strays, tt_reading_of(record)->id, TT_BARE_SIZE);
	if (stray)
		memcpy(stray, record, TT_BARE_SIZE);
}

static void claim_strays(struct reader *reader, const struct process *process)
{
	uint64_t now = tt_now();

	tt_map_each(struct tt_record, stray, &reader->strays) {
		bool is_its = (pid_t)TT_PROGRAM_PID(stray->process) == process->program.pid;
		bool is_old = now - stray->time > STRAY_LIFETIME;

		if (is_its && !is_old)
			send_record(reader, process, stray, TT_BARE_SIZE);
		if (is_its || is_old)
			tt_map_remove(&reader->strays, stray);
	}
}

/* Returns the record with its stack; or NULL if it has none, or is to lose it. */
static const struct tt_record *with_stack(struct reader *reader, struct process *process,
					  const struct tt_record *record)
{
	const struct tt_program *program = &process->program;

	if (tt_record_size(record) == TT_BARE_SIZE)
		return NULL;
	if (reader->pipeline->records.bytes > TT_MAX_BACKLOG) {
		reader->pipeline->dropped++;
		return NULL;
	}
	if (tt_record_size(record) > TT_BARE_SIZE + TT_REGISTERS_ONLY)
		return record;
	/* The sleeps from before the attach come only once. */
	if (process->without_events || process->setting.off ||
	    !(tt_reading_of(record)->absence.flags & TT_ABSENCE_FOUND))
		reader->load.stacks++;
	return tt_outside_read(&reader->outside, record,
			       program->has_python ? &program->python : NULL);
}

static void note_stuck_lock(struct reader *reader, struct process *process)
{
	if (process->was_stuck || !tt_mmap_lock_was_stuck(process->program.pid))
		return;
	process->was_stuck = true;
	tt_put_note(&reader->pipeline->records, process->program.process,
		    "stacks are missing: " TT_MMAP_LOCK_STUCK);
}

static void take_reading(struct reader *reader, const struct tt_record *record)
{
	struct process *process = tt_map_find(&reader->processes, TT_PROGRAM_PID(record->process));
	const struct tt_reading *reading = tt_reading_of(record);
	const struct tt_record *whole;
	uint32_t before;

	if (!process) {
		keep_stray(reader, record);
		return;
	}
	/* Once its lock is known to be stuck, neither this thread nor the namer waits for it. */
	if (reading->flags & TT_READING_LOCKED && record->time > process->lock_tried_at) {
		tt_mmap_lock_is_stuck((pid_t)record->thread);
		process->lock_tried_at = tt_now();
	}
	before = process->program.id;
	tt_program_follow(&reader->programs, &process->program, record);
	note_stuck_lock(reader, process);
	/* An exec that gains privileges removes the events. */
	if (before && process->program.id != before)
		attach(reader, process, reader->pipeline->period_ns);
	reader->load.readings += reading->occasion == TT_AT_POLL;
	tt_event_policy_count(&process->policy, reading, reader->pipeline->period_ns);
	whole = with_stack(reader, process, record);
	if (whole)
		send_record(reader, process, whole, tt_record_size(whole));
	else if (reader->pipeline->records.bytes < 2 * (size_t)TT_MAX_BACKLOG)
		send_record(reader, process, record, TT_BARE_SIZE);
	else
		reader->pipeline->dropped++;
}

static void drain(struct reader *reader)
{
	struct tt_ring *ring = tt_sampler_ring(reader->sampler);
	unsigned long end = tt_ring_end(ring);

	while (!tt_ring_has_reached(ring, end)) {
		size_t size;
		const struct tt_record *record = tt_ring_peek(ring, end, &size);

		/* One that is still being written may stand before a thread's last reading. */
		if (!record) {
			usleep(50);
			continue;
		}
		if (record->kind == TT_RECORD_READING)
			take_reading(reader, record);
		else
			send_record(reader, NULL, record, tt_record_size(record));
		tt_ring_release(ring, size);
	}
}

/*
 * A new period takes new events. PERF_EVENT_IOC_PERIOD reaches no inherited event, and may reach
 * none at all: the kernel swaps the events of a thread with its child's, which may have ended.
 */
static void set_events(struct reader *reader, struct process *process)
{
	struct tt_event_setting wanted =
		tt_event_policy_decide(&process->policy, tt_now(), reader->pipeline->period_ns,
				       reader->pipeline->switching_share);

	if (wanted.timer_ns != process->setting.timer_ns && !process->without_events)
		attach(reader, process, wanted.timer_ns);
	if (wanted.off != process->setting.off)
		tt_sampler_enable(reader->sampler, process->program.pid, !wanted.off);
	process->setting = wanted;
}

/* It is drained at once, as its threads may wake before their stacks have been read. */
static void poll_process(struct reader *reader, struct process *process, int *sightings)
{
	uint64_t cpu_before = tt_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	tt_sampler_poll(reader->sampler, process->program.pid, false, sightings);
	reader->load.cpu_ns += tt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
	reader->load.without_events |= process->without_events;
	drain(reader);
	set_events(reader, process);
}

/* A look that is due waits for the next poll, which is half of their distance away on average. */
static void set_pace(struct reader *reader)
{
	const struct tt_pace *pace = &reader->pace;

	tt_sampler_set_periods(reader->sampler, pace->tick_ns, pace->absence_ns,
			       pace->sighting_ns - pace->poll_ns / 2);
}

static void poll_all(struct reader *reader, uint64_t now)
{
	int sightings =
		reader->pipeline->records.bytes < TT_MAX_BACKLOG / 2 ? SIGHTINGS_PER_POLL : 0;

	reader->load = (struct tt_poll_load){ 0 };
	tt_map_each(struct process, process, &reader->processes)
		poll_process(reader, process, &sightings);
	reader->new_threads = 0;
	tt_pace_update(&reader->pace, now, reader->pipeline->period_ns,
		       tt_sampler_counts(reader->sampler), reader->load);
	set_pace(reader);
}

static void flush(struct reader *reader, const struct tt_message *order)
{
	int sightings = 0;

	tt_map_each(const struct process, process, &reader->processes)
		tt_sampler_poll(reader->sampler, process->program.pid, true, &sightings);
	drain(reader);
	tt_queue_put(&reader->pipeline->records, order, NULL, NULL);
}

static void remove_process(struct reader *reader, struct process *process)
{
	struct tt_message end = { .kind = TT_MESSAGE_REMOVE, .process = process->program.process };

	drain(reader);
	tt_program_forget(&reader->programs, &process->program);
	tt_sampler_remove(reader->sampler, process->program.pid);
	tt_queue_put(&reader->pipeline->records, &end, NULL, NULL);
	tt_map_remove(&reader->processes, process);
}

static void add_process(struct reader *reader, uint32_t number, pid_t pid)
{
	struct process *process;
	struct tt_error error;
	int result, sightings = 0;

	drain(reader);
	process = tt_map_obtain(&reader->processes, pid, sizeof(*process));
	if (!process) {
		reader->pipeline->records.failed = true;
		return;
	}
	*process = (struct process){ .program = { .process = number, .pid = pid },
				     .policy.updated_at = tt_now(),
				     .setting.duty = 1 };
	claim_strays(reader, process);
	result = tt_sampler_add(reader->sampler, pid);
	if (result) {
		tt_error_set(&error, "a process cannot be sampled: %s", strerror(-result));
		tt_put_note(&reader->pipeline->records, number, error.message);
		return;
	}
	attach(reader, process, reader->pipeline->period_ns);
	tt_pace_start(&reader->pace, reader->pipeline->period_ns, reader->new_threads);
	set_pace(reader);
	tt_program_read(&reader->programs, &process->program, pid);
	tt_sampler_poll(reader->sampler, pid, false, &sightings);
}

/* The loop removes a process before it adds another with the same pid. */
static void obey(struct reader *reader, const struct tt_message *order)
{
	struct process *process = tt_map_find(&reader->processes, order->value);

	if (order->kind == TT_MESSAGE_ADD) {
		add_process(reader, order->process, (pid_t)order->value);
	} else if (order->kind == TT_MESSAGE_REMAP && process) {
		process->program.code_pages = 0;
	} else if (order->kind == TT_MESSAGE_REMOVE && process) {
		remove_process(reader, process);
	} else if (order->kind == TT_MESSAGE_FLUSH) {
		flush(reader, order);
	} else if (order->kind == TT_MESSAGE_ACKNOWLEDGE) {
		tt_queue_put(&reader->pipeline->items, order, NULL, NULL);
		tt_queue_wake(&reader->pipeline->items);
	}
}

/* Uneven, so that polls do not keep step with the target, or with the period of a quota. */
static uint64_t next_poll(const struct tt_pace *pace, uint64_t now)
{
	return now + pace->poll_ns * 3 / 4 + now * 7919 % (pace->poll_ns / 2);
}

static void run_round(struct reader *reader)
{
	struct tt_pipeline *pipeline = reader->pipeline;
	uint64_t now;

	for (struct tt_message *order; (order = tt_queue_take(&pipeline->orders)); free(order))
		obey(reader, order);
	drain(reader);
	now = tt_now();
	if (!tt_sampler_is_open(reader->sampler) || !tt_map_count(&reader->processes)) {
		reader->poll_at = 0;
	} else if (now >= reader->poll_at) {
		if (reader->poll_at)
			poll_all(reader, now);
		reader->poll_at = next_poll(&reader->pace, now);
	}
	tt_map_clear(&reader->outside.sent_codes);
	if (pipeline->records.bytes)
		tt_queue_wake(&pipeline->records);
}

void *tt_reader_run(void *context)
{
	struct tt_pipeline *pipeline = context;
	struct reader reader = { .pipeline = pipeline,
				 .sampler = pipeline->sampler,
				 .outside.pipeline = pipeline };

	pthread_setname_np(pthread_self(), "sample-reader");
	tt_programs_init(&reader.programs, pipeline);
	tt_pace_start(&reader.pace, pipeline->period_ns, 0);
	while (!pipeline->orders.closed) {
		run_round(&reader);
		tt_queue_wait(&pipeline->orders, tt_sampler_arm(reader.sampler), reader.poll_at);
	}
	tt_map_each(struct process, process, &reader.processes)
		tt_program_forget(&reader.programs, &process->program);
	tt_map_clear(&reader.processes);
	tt_map_clear(&reader.strays);
	tt_programs_clear(&reader.programs);
	tt_outside_clear(&reader.outside);
	return NULL;
}
