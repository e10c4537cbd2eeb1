/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/reader.h"

#include "base/clock.h"
#include "session/sampling/outside.h"
#include "session/sampling/pace.h"
#include "session/stacks/python.h"
#include "trace/trace.h"

#define SIGHTINGS_PER_POLL 256

/* Reading its mappings again and again takes one part in this many of a CPU, for each process. */
#define MAPPINGS_SHARE 50

/* A child may be gone before the loop has told of it. */
#define MAX_STRAYS 4096
#define STRAY_LIFETIME (10 * TT_SECOND)

/*
 * A thread's first tick comes after a whole period, so one that ends sooner has no sample. Where
 * those take this share of a CPU, timers run faster for a while, and a sample takes several ticks.
 */
#define BRIEF_SHARE 50
#define QUICK_TIMER (997 * TT_MICROSECOND)
#define QUICK_TIME (10 * TT_SECOND)

struct process {
	uint32_t number;
	pid_t pid;
	uint32_t program; /* whose code is known; 0 for none */
	uint64_t code_pages;
	uint64_t mapped_at, may_map_at;
	bool has_python, without_events;
	struct tt_python python;
	uint64_t timer_ns, quick_until;
	uint64_t brief_ns, brief_since; /* the running time of threads that have ended unsampled */
};

struct stray {
	uint64_t words[(sizeof(struct tt_record) + sizeof(struct tt_reading)) / sizeof(uint64_t)];
};

struct reader {
	struct tt_pipeline *pipeline;
	struct tt_sampler *sampler;
	struct tt_map processes; /* by pid */
	struct tt_map strays;	 /* by the id of the thread */
	struct tt_pace pace;
	struct tt_poll_load load;
	uint64_t poll_at, sighted_at;
	size_t threads; /* that have been attached to */

	/* These only find interpreters. The table takes the notes of those that cannot be read. */
	struct tt_python_cache finder;
	struct tt_frame_table notes;
	struct tt_warnings silence;
	struct tt_sink note_sink;
	const struct process *current;

	struct tt_map sent_codes; /* the keys of those read from outside, in this round */
	struct tt_record *scratch;
};

static void pass_on(struct reader *reader, enum tt_message_kind kind, const struct process *process,
		    uint64_t value)
{
	tt_queue_put(&reader->pipeline->records,
		     &(struct tt_message){ .kind = kind,
					   .process = process ? process->number : 0,
					   .value = value },
		     NULL, NULL);
}

static void note(struct reader *reader, const struct process *process, const char *text)
{
	tt_queue_put(&reader->pipeline->records,
		     &(struct tt_message){ .kind = TT_MESSAGE_NOTE, .process = process->number },
		     NULL, text);
}

static int put_note(void *context, const struct tt_item *item)
{
	struct reader *reader = context;

	note(reader, reader->current, item->text);
	return 0;
}

/* Of the record, only @size bytes. */
static void send_record(struct reader *reader, const struct process *process,
			const struct tt_record *record, size_t size)
{
	tt_queue_put(&reader->pipeline->records,
		     &(struct tt_message){ .kind = TT_MESSAGE_RECORD,
					   .process = process ? process->number : 0,
					   .value = reader->pace.sighting_ns,
					   .size = size },
		     record, NULL);
}

static int send_code(void *context, const struct tt_python_code *code, size_t lines_size)
{
	struct reader *reader = context;
	size_t size = sizeof(*code) + lines_size;
	tt_autofree struct tt_record *record = malloc(sizeof(*record) + size);

	if (!record || !tt_map_obtain(&reader->sent_codes, code->key, 1))
		return -ENOMEM;
	*record = (struct tt_record){ .kind = TT_RECORD_PYTHON_CODE, .attached = size };
	memcpy(record->values, code, size);
	send_record(reader, NULL, record, tt_record_size(record));
	return 0;
}

static void attach(struct reader *reader, struct process *process)
{
	struct tt_error error;
	int threads;

	process->timer_ns = reader->pipeline->period_ns;
	threads = tt_sampler_attach(reader->sampler, process->pid, process->timer_ns, &error);
	process->without_events = threads < 0;
	if (threads < 0) {
		tt_error_prefix(&error, "threads have totals, but no stacks while they run");
		note(reader, process, error.message);
		return;
	}
	reader->threads += threads;
}

static void find_python(struct reader *reader, struct process *process,
			const struct tt_program_code *code)
{
	struct tt_code_store store = { &reader->sent_codes, send_code, reader };
	struct tt_python_sample nobody = { 0 };

	reader->current = process;
	process->has_python = tt_python_cache_find(&reader->finder, process->number, code->thread,
						   &code->mappings, &process->python) > 0;
	if (!process->has_python)
		return;
	/* Even of a thread that it does not know, the walk tells which GIL it would wait for. */
	tt_python_walk(&process->python, code->thread, 1, &store, &nobody);
	if (tt_sampler_set_python(reader->sampler, process->program, &process->python, nobody.gil))
		note(reader, process, "no Python frames from some processes: there are too many");
}

static void forget_program(struct reader *reader, struct process *process)
{
	if (process->has_python)
		tt_sampler_set_python(reader->sampler, process->program, NULL, 0);
	process->has_python = false;
}

/* The mappings count only if they are still those of @program once they have been read. */
static void learn_code(struct reader *reader, struct process *process, uint32_t program, pid_t tid)
{
	uint64_t cpu_before = tt_clock_ns(CLOCK_THREAD_CPUTIME_ID), now = tt_now();
	struct tt_program_code code = { .thread = process->pid };
	struct tt_thread_check check;

	if (!tt_sampler_check_thread(reader->sampler, code.thread, &check))
		code.thread = tid; /* the main thread has ended */
	if (tt_mappings_read(code.thread, &code.mappings, NULL) || !code.mappings.count ||
	    !tt_sampler_check_thread(reader->sampler, code.thread, &check) ||
	    check.program != program) {
		tt_mappings_clear(&code.mappings);
		return;
	}
	if (program != process->program) {
		forget_program(reader, process);
		/* An exec that gains privileges removes the events. */
		if (process->program)
			attach(reader, process);
		process->program = program;
	}
	process->mapped_at = now;
	process->may_map_at =
		now + (tt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * MAPPINGS_SHARE;
	if (!process->has_python)
		find_python(reader, process, &code);
	tt_queue_put(&reader->pipeline->records,
		     &(struct tt_message){ .kind = TT_MESSAGE_MAPPINGS,
					   .process = process->number,
					   .value = program,
					   .size = sizeof(code) },
		     &code, NULL);
}

static void follow_code(struct reader *reader, struct process *process,
			const struct tt_record *record)
{
	const struct tt_reading *reading = tt_reading_of(record);
	bool has_execed = record->process != process->program;

	if (record->time < process->mapped_at || reading->occasion == TT_AT_EXIT)
		return;
	if (!has_execed && (reading->code_pages == process->code_pages ||
			    (tt_now() < process->may_map_at && reading->occasion != TT_AT_END)))
		return;
	process->code_pages = reading->code_pages;
	learn_code(reader, process, record->process, (pid_t)record->thread);
}

static void note_exit(struct process *process, const struct tt_record *record, uint64_t period_ns)
{
	uint64_t running = tt_reading_of(record)->times.running;

	if (record->time - process->brief_since > TT_SECOND) {
		process->brief_since = record->time;
		process->brief_ns = 0;
	}
	process->brief_ns += running < 2 * period_ns ? running : 0;
	if (process->brief_ns > TT_SECOND / BRIEF_SHARE)
		process->quick_until = record->time + QUICK_TIME;
}

static void keep_stray(struct reader *reader, const struct tt_record *record)
{
	struct stray *stray;

	if (tt_reading_of(record)->occasion != TT_AT_EXIT)
		return;
	if (tt_map_count(&reader->strays) == MAX_STRAYS)
		tt_map_remove(&reader->strays, tt_map_oldest(&reader->strays));
	stray = tt_map_obtain(&reader->strays, tt_reading_of(record)->id, sizeof(*stray));
	if (stray)
		memcpy(stray, record, sizeof(*stray));
}

static void claim_strays(struct reader *reader, const struct process *process)
{
	uint64_t now = tt_now();

	tt_map_each(struct stray, stray, &reader->strays) {
		const struct tt_record *record = (const void *)stray;
		bool is_its = (pid_t)TT_PROGRAM_PID(record->process) == process->pid;
		bool is_old = now - record->time > STRAY_LIFETIME;

		if (is_its && !is_old)
			send_record(reader, process, record, sizeof(*stray));
		if (is_its || is_old)
			tt_map_remove(&reader->strays, stray);
	}
}

/* Returns the record with the stack that it asks for, or NULL. */
static const struct tt_record *read_from_outside(struct reader *reader, struct process *process,
						 const struct tt_record *record)
{
	struct tt_code_store store = { &reader->sent_codes, send_code, reader };
	const struct tt_python *python = process->has_python ? &process->python : NULL;

	if (process->without_events || !(tt_reading_of(record)->absence.flags & TT_ABSENCE_FOUND))
		reader->load.stacks++;
	if (!tt_outside_read(reader->sampler, record, python, &store, reader->scratch))
		return NULL;
	return reader->scratch;
}

static void take_reading(struct reader *reader, const struct tt_record *record)
{
	struct process *process = tt_map_find(&reader->processes, TT_PROGRAM_PID(record->process));
	const struct tt_reading *reading = tt_reading_of(record);
	size_t backlog = reader->pipeline->records.bytes, size = tt_record_size(record);
	size_t bare = sizeof(*record) + sizeof(*reading);
	const struct tt_record *whole = record;

	if (!process) {
		keep_stray(reader, record);
		return;
	}
	follow_code(reader, process, record);
	reader->load.readings += reading->occasion == TT_AT_POLL;
	if (reading->occasion == TT_AT_EXIT)
		note_exit(process, record, reader->pipeline->period_ns);
	if (size > bare && backlog > TT_MAX_BACKLOG) {
		reader->pipeline->dropped++;
		whole = NULL;
	} else if (size == bare + TT_REGISTERS_ONLY) {
		whole = read_from_outside(reader, process, record);
	}
	if (backlog < 2 * (size_t)TT_MAX_BACKLOG)
		send_record(reader, process, whole ?: record, whole ? tt_record_size(whole) : bare);
}

static void drain(struct reader *reader)
{
	struct tt_ring *ring = tt_sampler_ring(reader->sampler);
	unsigned long end = tt_ring_end(ring);
	uint64_t give_up_at = tt_now() + TT_SECOND;

	while (!tt_ring_has_reached(ring, end)) {
		size_t size;
		const struct tt_record *record = tt_ring_peek(ring, end, &size);

		/* One that is still being written stands before readings that a flush waits for. */
		if (!record && (tt_now() > give_up_at || tt_ring_has_reached(ring, end)))
			return;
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

static void set_timer(struct reader *reader, struct process *process, uint64_t now)
{
	uint64_t wanted = reader->pipeline->period_ns;

	if (now < process->quick_until)
		wanted = TT_MIN(wanted, QUICK_TIMER);
	if (wanted != process->timer_ns)
		tt_sampler_set_timer(reader->sampler, process->pid, wanted);
	process->timer_ns = wanted;
}

/* Each process is drained at once, as its threads may wake before their stacks have been read. */
static bool poll_all(struct reader *reader, bool everything, int sightings)
{
	uint64_t now = tt_now();

	tt_map_each(struct process, process, &reader->processes) {
		uint64_t cpu_before = tt_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		tt_sampler_poll(reader->sampler, process->pid, everything, &sightings);
		reader->load.cpu_ns += tt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
		reader->load.without_events |= process->without_events;
		drain(reader);
		set_timer(reader, process, now);
	}
	return sightings > 0;
}

static void poll_on_time(struct reader *reader, uint64_t now)
{
	struct tt_pace *pace = &reader->pace;
	bool sights = now - reader->sighted_at + pace->poll_ns / 2 >= pace->sighting_ns &&
		      reader->pipeline->records.bytes < TT_MAX_BACKLOG / 2;

	reader->load.cpu_ns = reader->load.readings = 0;
	if (poll_all(reader, false, sights ? SIGHTINGS_PER_POLL : 0))
		reader->sighted_at = now;
	tt_pace_update(pace, now, reader->pipeline->period_ns, tt_sampler_counts(reader->sampler),
		       reader->load);
	reader->load = (struct tt_poll_load){ 0 };
	tt_sampler_set_periods(reader->sampler, pace->tick_ns, pace->absence_ns);
	/* Uneven, so that polls do not keep step with the target, or with the period of a quota. */
	reader->poll_at = now + pace->poll_ns * 3 / 4 + now * 7919 % (pace->poll_ns / 2);
}

static void remove_process(struct reader *reader, struct process *process)
{
	drain(reader);
	forget_program(reader, process);
	tt_sampler_remove(reader->sampler, process->pid);
	pass_on(reader, TT_MESSAGE_REMOVE, process, 0);
	tt_map_remove(&reader->processes, process);
}

static void add_process(struct reader *reader, uint32_t number, pid_t pid)
{
	struct process *process = tt_map_find(&reader->processes, pid);
	struct tt_thread_check check;
	struct tt_error error;
	int result, sightings = 0;

	if (process)
		remove_process(reader, process);
	drain(reader);
	process = tt_map_obtain(&reader->processes, pid, sizeof(*process));
	if (!process) {
		reader->pipeline->records.failed = true;
		return;
	}
	process->number = number;
	process->pid = pid;
	claim_strays(reader, process);
	result = tt_sampler_add(reader->sampler, pid);
	if (result) {
		tt_error_set(&error, "a process cannot be sampled: %s", strerror(-result));
		note(reader, process, error.message);
		return;
	}
	attach(reader, process);
	tt_pace_start(&reader->pace, reader->pipeline->period_ns, reader->threads);
	tt_sampler_set_periods(reader->sampler, reader->pace.tick_ns, reader->pace.absence_ns);
	tt_sampler_poll(reader->sampler, pid, false, &sightings);
	if (tt_sampler_check_thread(reader->sampler, pid, &check))
		learn_code(reader, process, check.program, pid);
}

static void obey(struct reader *reader, const struct tt_message *order)
{
	struct process *process = tt_map_find(&reader->processes, order->value);

	if (order->kind == TT_MESSAGE_ADD) {
		add_process(reader, order->process, (pid_t)order->value);
	} else if (order->kind == TT_MESSAGE_FLUSH) {
		drain(reader);
		poll_all(reader, true, 0);
		pass_on(reader, TT_MESSAGE_FLUSH, NULL, order->value);
	} else if (order->kind == TT_MESSAGE_ACKNOWLEDGE) {
		tt_queue_put(&reader->pipeline->items, order, NULL, NULL);
		tt_queue_wake(&reader->pipeline->items);
	} else if (process && process->number == order->process) {
		if (order->kind == TT_MESSAGE_REMOVE)
			remove_process(reader, process);
		else
			process->code_pages = 0;
	}
}

static void run_round(struct reader *reader)
{
	struct tt_pipeline *pipeline = reader->pipeline;

	for (struct tt_message *order; (order = tt_queue_take(&pipeline->orders)); free(order))
		obey(reader, order);
	drain(reader);
	if (tt_now() >= reader->poll_at)
		poll_on_time(reader, tt_now());
	tt_map_clear(&reader->sent_codes);
	if (pipeline->records.bytes)
		tt_queue_wake(&pipeline->records);
}

void *tt_reader_run(void *context)
{
	struct tt_pipeline *pipeline = context;
	struct reader reader = {
		.pipeline = pipeline,
		.sampler = pipeline->sampler,
		.finder = { .frames = &reader.notes, .catalog = pipeline->catalog },
		.notes = { .sink = &reader.note_sink, .warnings = &reader.silence },
		.note_sink = { put_note, &reader },
		.scratch = malloc(TT_MAX_SAMPLE_SIZE),
	};

	pipeline->records.failed |= !reader.scratch;
	tt_pace_start(&reader.pace, pipeline->period_ns, 0);
	while (reader.scratch && !pipeline->orders.closed) {
		run_round(&reader);
		tt_queue_wait(&pipeline->orders, tt_sampler_arm(reader.sampler),
			      tt_map_count(&reader.processes) ? reader.poll_at : 0);
	}
	tt_queue_close(&pipeline->records);
	tt_map_clear(&reader.processes);
	tt_map_clear(&reader.strays);
	tt_python_cache_clear(&reader.finder);
	tt_frame_table_clear(&reader.notes);
	free(reader.scratch);
	return NULL;
}
