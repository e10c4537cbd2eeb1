/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/namer.h"

#include "base/clock.h"
#include "session/sampling/thread_log.h"
#include "session/stacks/blocked.h"
#include "session/stacks/merge.h"
#include "target/thread.h"

/* Of items that the loop has yet to take. It may be busy planning a large runtime. */
#define MAX_UNTAKEN (8 << 20)

/* Only an exit whose reading was lost leaves a thread behind. */
#define MAX_THREADS (1 << 15)

struct process {
	uint32_t program;      /* that the unwinder knows, under this number; or 0 */
	struct tt_map threads; /* by id: struct thread */
	struct tt_map tids;    /* see tt_thread_holding() */
};

struct thread {
	struct tt_thread_log log;
	uint32_t own_tid;
};

struct namer {
	struct tt_pipeline *pipeline;
	struct tt_symbolizer symbolizer;
	struct tt_warnings silence; /* the loop gives the warnings, as it takes the notes */
	struct tt_sink sink;
	struct tt_map processes; /* by number */
	uint32_t current;	 /* the process that a note is about */
	struct tt_native_stack native;
};

static int put_item(void *context, const struct tt_item *item)
{
	struct namer *namer = context;

	if (item->type == TT_ITEM_STACK_NOTE)
		tt_put_note(&namer->pipeline->items, namer->current, item->text);
	else
		tt_queue_put(&namer->pipeline->items,
			     &(struct tt_message){ .kind = TT_MESSAGE_ITEM,
						   .process = namer->current,
						   .value = item->type,
						   .size = item->size },
			     item->data, item->text);
	return 0;
}

static void forget_code(void *sampler, uint64_t key)
{
	tt_sampler_forget_code(sampler, key);
}

static void learn(struct namer *namer, struct process *process, uint32_t program,
		  const struct tt_program_code *code)
{
	struct tt_unwinder *unwinder = &namer->symbolizer.unwinder;
	uint32_t before = process->program;

	/* The old one goes last, so that the files which the two share stay open. */
	tt_unwinder_learn(unwinder, namer->pipeline->catalog, program, code->thread,
			  &code->mappings);
	process->program = program;
	if (before && before != program)
		tt_unwinder_forget(unwinder, before);
}

static void forget(struct namer *namer, struct process *process)
{
	tt_unwinder_forget(&namer->symbolizer.unwinder, process->program);
	tt_map_clear(&process->threads);
	tt_map_clear(&process->tids);
	tt_map_remove(&namer->processes, process);
}

static int name(struct namer *namer, const struct tt_record *record,
		const struct tt_stack_copy *copy, struct tt_place *place)
{
	struct tt_snapshot snapshot = {
		.time = record->time,
		.instruction = copy->instruction,
		.stack_pointer = copy->stack_pointer,
		.frame_pointer = copy->frame_pointer,
		.registers = (const uint64_t *)copy->registers,
		.start = copy->start,
		.bytes = copy->bytes,
		.size = copy->size,
	};
	struct tt_merged merged = { .op = "" };
	int result = 0;

	namer->native.count = 0;
	if (!namer->pipeline->hurried) {
		tt_unwind(&namer->symbolizer.unwinder, record->process, &snapshot, &namer->native);
		result = tt_merge(&namer->symbolizer, (pid_t)TT_PROGRAM_PID(record->process),
				  &snapshot, &namer->native, &copy->python, &merged);
	}
	*place = (struct tt_place){
		.stack = merged.stack,
		.flags = (merged.whole ? TT_SAMPLE_WHOLE : 0) |
			 (merged.roles & TT_BIT(TT_ROLE_COMPILE) ? TT_SAMPLE_COMPILES : 0) |
			 (copy->python.flags & TT_PYTHON_HOLDS_GIL ? TT_SAMPLE_HOLDS_GIL : 0),
		.turn = copy->python.turn,
		.op = merged.op,
		.in_sync = merged.roles & TT_BIT(TT_ROLE_SYNC),
		.at_mutex = tt_reading_of(record)->occasion != TT_AT_TICK &&
			    tt_stack_takes_mutex(&namer->native),
	};
	return result;
}

/* The mutex is read as it is now, which tells nothing of a wait that has ended long ago. */
static uint32_t holder_of(struct process *process, const struct thread *thread,
			  const struct tt_log_entry *entry)
{
	const struct tt_absence *absence = &tt_reading_of(entry->record)->absence;
	const struct tt_place *place = entry->place ?: &thread->log.place;
	pid_t holder;

	if (!place->at_mutex || absence->flags & (TT_ABSENCE_OVER | TT_ABSENCE_GIL) ||
	    !absence->futex || (!entry->place && thread->log.absence != absence->number))
		return 0;
	holder = tt_thread_holding((pid_t)entry->record->thread, absence->futex, &process->tids);
	return holder == (pid_t)entry->record->thread ? 0 : holder;
}

static void forget_thread(struct process *process, struct thread *thread)
{
	pid_t *tid = tt_map_find(&process->tids, thread->own_tid);

	if (tid)
		tt_map_remove(&process->tids, tid);
	tt_map_remove(&process->threads, thread);
}

static struct thread *thread_of(struct process *process, const struct tt_record *record)
{
	const struct tt_reading *reading = tt_reading_of(record);
	struct thread *thread;
	pid_t *tid;

	if (tt_map_count(&process->threads) == MAX_THREADS)
		forget_thread(process, tt_map_oldest(&process->threads));
	thread = tt_map_obtain(&process->threads, reading->id, sizeof(*thread));
	if (!thread || thread->own_tid == reading->own_tid)
		return thread;
	thread->own_tid = reading->own_tid;
	tid = tt_map_obtain(&process->tids, reading->own_tid, sizeof(*tid));
	if (tid)
		*tid = (pid_t)record->thread;
	return thread;
}

static int take_reading(struct namer *namer, struct process *process, struct tt_message *message)
{
	struct tt_record *record = (void *)message->data;
	const struct tt_reading *reading = tt_reading_of(record);
	struct thread *thread = thread_of(process, record);
	struct tt_log_entry entry = { .sink = &namer->sink,
				      .process = message->process,
				      .record = record,
				      .odds = message->odds };
	struct tt_place place;
	int result = thread ? 0 : -ENOMEM;

	if (!result && message->size > TT_BARE_SIZE) {
		const struct tt_stack_copy *copy = (const void *)(reading + 1);

		result = name(namer, record, copy, &place);
		entry.place = &place;
		entry.tick_ns = copy->ns;
	}
	if (result)
		return result;
	entry.holder = holder_of(process, thread, &entry);
	result = tt_thread_log_put(&thread->log, &entry);
	if (reading->occasion == TT_AT_EXIT || reading->occasion == TT_AT_END)
		forget_thread(process, thread);
	return result;
}

static int take(struct namer *namer, struct tt_message *message)
{
	struct tt_program_code *code = (void *)message->data;
	struct process *process = NULL;

	namer->current = message->process;
	if (message->process)
		process = tt_map_obtain(&namer->processes, message->process, sizeof(*process));
	switch (message->kind) {
	case TT_MESSAGE_MAPPINGS:
		if (process && !namer->pipeline->hurried)
			learn(namer, process, message->value, code);
		tt_mappings_clear(&code->mappings);
		namer->pipeline->held_files -= code->held_files;
		return process ? 0 : -ENOMEM;
	case TT_MESSAGE_RECORD:
		if (!message->process)
			return tt_python_cache_put_code(&namer->symbolizer.python,
							(const void *)message->data);
		return process ? take_reading(namer, process, message) : -ENOMEM;
	case TT_MESSAGE_NOTE:
		tt_put_note(&namer->pipeline->items, namer->current, tt_message_text(message));
		return 0;
	default:
		if (process)
			forget(namer, process);
		tt_queue_put(&namer->pipeline->items, message, NULL, NULL);
		tt_queue_wake(&namer->pipeline->items);
		return 0;
	}
}

static void run(struct namer *namer)
{
	struct tt_pipeline *pipeline = namer->pipeline;

	for (;;) {
		bool closed = pipeline->records.closed;
		tt_autofree struct tt_message *message = tt_queue_take(&pipeline->records);

		if (!message && closed)
			return;
		if (!message)
			tt_queue_wait(&pipeline->records, -1, 0);
		else if (take(namer, message))
			pipeline->items.failed = true;
		while (pipeline->items.bytes > MAX_UNTAKEN && !pipeline->records.closed) {
			tt_queue_wake(&pipeline->items);
			tt_queue_wait(&pipeline->records, -1, tt_now() + 10 * TT_MILLISECOND);
		}
	}
}

void *tt_namer_run(void *context)
{
	struct tt_pipeline *pipeline = context;
	struct namer namer = {
		.pipeline = pipeline,
		.symbolizer.frames = { .sink = &namer.sink,
				       .warnings = &namer.silence,
				       .keeps_none = pipeline->keeps_no_stacks },
		.symbolizer.python = { .frames = &namer.symbolizer.frames,
				       .catalog = pipeline->catalog,
				       .forget = forget_code,
				       .context = pipeline->sampler },
		.symbolizer.ops = pipeline->ops,
		.sink = { put_item, &namer },
	};

	pthread_setname_np(pthread_self(), "sample-namer");
	run(&namer);
	tt_map_each(struct process, process, &namer.processes)
		forget(&namer, process);
	tt_map_clear(&namer.processes);
	tt_symbolizer_clear(&namer.symbolizer);
	return NULL;
}
