/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/sampling.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/thread.h"
#include "session/sampling/namer.h"
#include "session/sampling/reader.h"
#include "session/sampling/tick_cost.h"

#define DEFAULT_RATE 99

/* On a machine with no hypervisor. It serves if none can be measured. */
#define USUAL_TICK_COST ((struct tt_tick_cost){ 3000, 0.2 })

/* Of the running totals, for a trace that is cut short and for the start of a flight recording. */
#define ANNOUNCING_PERIOD TT_SECOND

/* How long the loop waits: for the attach, for a report, and at the end for names and without. */
#define ATTACH_TIMEOUT (10 * TT_SECOND)
#define FLUSH_TIMEOUT (250 * TT_MILLISECOND)
#define NAMING_TIMEOUT (20 * TT_SECOND)
#define HURRIED_TIMEOUT (5 * TT_SECOND)

/* What context switches may cost a process; or under a budget, their part of that. */
#define SWITCHING_SHARE 0.02
#define SWITCHING_PART 0.25

struct process {
	pid_t pid;
	bool removed;  /* the reader has been told */
	bool finished; /* its last item has come */
	bool remapped; /* since the last update */
};

struct tt_sampling {
	struct tt_tracer *tracer;
	struct tt_pipeline pipeline; /* it has no sampler if the kernel refuses */
	struct tt_error refusal;
	struct tt_tick_cost tick_cost;
	pthread_t reader, namer;
	bool has_reader, has_namer;
	bool prepared, started;
	uint64_t announced_at, stopped_at;
	struct tt_map processes; /* by number */
	uint64_t asked, answered;

	/* From the namer's numbers: to those of the trace, and to the text. */
	TT_VECTOR(uint32_t) frames;
	struct tt_names modules;
};

/* The kernel takes longer to verify the programs than a tick takes to be measured meanwhile. */
static void load(struct tt_sampling *sampling)
{
	bool with_children = !(sampling->tracer->options.flags & TT_SESSION_NO_CHILDREN);
	struct tt_pipeline *pipeline = &sampling->pipeline;
	pthread_t measurer;
	bool measures;

	sampling->tick_cost = USUAL_TICK_COST;
	measures = !tt_thread_start(&measurer, tt_tick_cost_measure, &sampling->tick_cost);
	if (tt_sampler_open(with_children, &pipeline->sampler, &sampling->refusal))
		tt_error_prefix(&sampling->refusal, "no samples, and no totals of threads");
	else
		tt_sampler_set_periods(pipeline->sampler, pipeline->period_ns, pipeline->period_ns,
				       0);
	if (measures)
		pthread_join(measurer, NULL);
}

int tt_sampling_open(struct tt_tracer *tracer, struct tt_sampling **out)
{
	const struct tt_session_options *options = &tracer->options;
	struct tt_sampling *sampling;
	struct tt_pipeline *pipeline;
	int orders, records, items;

	if (options->flags & TT_SESSION_NO_SAMPLING)
		return 0;
	*out = sampling = calloc(1, sizeof(*sampling));
	if (!sampling)
		return -ENOMEM;
	sampling->tracer = tracer;
	pipeline = &sampling->pipeline;
	pipeline->catalog = tracer->catalog;
	pipeline->ops = options->ops;
	pipeline->keeps_no_stacks = tracer->metrics;
	pipeline->switching_share =
		options->max_overhead ? options->max_overhead * SWITCHING_PART : SWITCHING_SHARE;
	pipeline->period_ns = TT_SECOND / (options->sample_rate ?: DEFAULT_RATE);
	orders = tt_queue_init(&pipeline->orders);
	records = tt_queue_init(&pipeline->records);
	items = tt_queue_init(&pipeline->items);
	load(sampling);
	/* Loading leaves megabytes free in the heap, and every reader of symbols would inherit
	 * them. */
	malloc_trim(0);
	return orders ?: records ?: items;
}

static void order(struct tt_sampling *sampling, enum tt_message_kind kind, uint32_t process,
		  uint64_t value)
{
	tt_queue_put(&sampling->pipeline.orders,
		     &(struct tt_message){ .kind = kind, .process = process, .value = value }, NULL,
		     NULL);
	/* That one can wait for the next sample. */
	if (kind != TT_MESSAGE_REMAP)
		tt_queue_wake(&sampling->pipeline.orders);
}

static int put_note(struct tt_sampling *sampling, uint32_t number, pid_t pid, const char *text)
{
	struct tt_process_item item = { number, pid };

	tt_warn(&sampling->tracer->warnings, text);
	return tt_sink_put(&sampling->tracer->sink, TT_ITEM_SAMPLING_NOTE, &item, text);
}

/* NULL if memory runs out. */
static struct process *meet(struct tt_sampling *sampling, const struct tt_tracee *tracee)
{
	struct process *process =
		tt_map_obtain(&sampling->processes, tracee->number, sizeof(*process));

	if (!process || process->pid)
		return process;
	process->pid = tracee->pid;
	process->removed = process->finished = !sampling->pipeline.sampler;
	if (sampling->pipeline.sampler)
		order(sampling, TT_MESSAGE_ADD, tracee->number, tracee->pid);
	else if (put_note(sampling, tracee->number, tracee->pid, sampling->refusal.message))
		return NULL;
	return process;
}

static void remove_process(struct tt_sampling *sampling, struct process *process)
{
	if (!process->removed)
		order(sampling, TT_MESSAGE_REMOVE, tt_map_key(process), process->pid);
	process->removed = true;
}

static int renumber_frame(struct tt_sampling *sampling, const struct tt_frame_item *item,
			  char *text)
{
	char *file = strchrnul(text, '\n');
	struct tt_named_frame frame = {
		.function = text,
		.file = file + !!*file,
		.line = item->line,
		.flags = item->flags,
		.role = item->role,
		.module = item->module ? tt_names_text(&sampling->modules, item->module) : NULL,
		.address = item->address,
	};
	uint32_t *stack;

	*file = '\0';
	if (tt_vector_extend(&sampling->frames, item->number + 1))
		return -ENOMEM;
	stack = &sampling->frames.items[item->number];
	*stack = sampling->frames.items[item->caller];
	/* The trace's table is full, and a stack without its root would be a wrong one. */
	if (item->caller && !*stack)
		return 0;
	return tt_frame_table_intern(&sampling->tracer->symbolizer.frames, &frame, 1, stack);
}

static int take_item(struct tt_sampling *sampling, struct tt_message *message, bool is_wanted)
{
	const struct tt_sink *sink = &sampling->tracer->sink;
	struct tt_sample_item *sample = (void *)message->data;
	char *text = tt_message_text(message);

	if (message->value == TT_ITEM_MODULE)
		return TT_MIN(tt_names_add(&sampling->modules, text, strlen(text)), 0);
	if (message->value == TT_ITEM_FRAME)
		return renumber_frame(sampling, (const void *)message->data, text);
	if (!is_wanted)
		return 0;
	if (message->value == TT_ITEM_SAMPLE)
		sample->stack = sample->stack < sampling->frames.count
					? sampling->frames.items[sample->stack]
					: 0;
	return sink->put(sink->context,
			 &(struct tt_item){ message->value, message->data, message->size, text });
}

static int take(struct tt_sampling *sampling, struct tt_message *message)
{
	struct process *process = tt_map_find(&sampling->processes, message->process);

	switch (message->kind) {
	case TT_MESSAGE_ITEM:
		return take_item(sampling, message, process);
	case TT_MESSAGE_NOTE:
		return process ? put_note(sampling, message->process, process->pid,
					  tt_message_text(message))
			       : 0;
	case TT_MESSAGE_REMOVE:
		if (process)
			process->finished = true;
		/* The loop has another round to make, in which it removes the process. */
		tt_queue_wake(&sampling->pipeline.items);
		return 0;
	default:
		sampling->answered = TT_MAX(sampling->answered, message->value);
		return 0;
	}
}

static int take_all(struct tt_sampling *sampling)
{
	struct tt_pipeline *pipeline = &sampling->pipeline;
	int result = 0;

	if (pipeline->orders.failed || pipeline->records.failed || pipeline->items.failed)
		return -ENOMEM;
	for (struct tt_message *message; !result && (message = tt_queue_take(&pipeline->items));
	     free(message))
		result = take(sampling, message);
	return result;
}

/* Returns 1 if the last question has been answered in time. */
static int await_answer(struct tt_sampling *sampling, uint64_t timeout)
{
	for (uint64_t deadline = tt_now() + timeout;;) {
		int result = take_all(sampling);

		if (result || sampling->answered == sampling->asked || tt_now() >= deadline)
			return result ?: sampling->answered == sampling->asked;
		tt_queue_wait(&sampling->pipeline.items, -1, deadline);
	}
}

static int ask(struct tt_sampling *sampling, enum tt_message_kind kind, uint64_t timeout)
{
	if (!sampling->has_reader)
		return 1;
	order(sampling, kind, 0, ++sampling->asked);
	return await_answer(sampling, timeout);
}

static int start_threads(struct tt_sampling *sampling)
{
	int result;

	if (sampling->has_reader || !sampling->pipeline.sampler)
		return 0;
	result = sampling->has_namer
			 ? 0
			 : tt_thread_start(&sampling->namer, tt_namer_run, &sampling->pipeline);
	sampling->has_namer = !result;
	result = result ?: tt_thread_start(&sampling->reader, tt_reader_run, &sampling->pipeline);
	sampling->has_reader = !result;
	return result;
}

int tt_sampling_prepare(struct tt_sampling *sampling)
{
	if (!sampling)
		return 0;
	sampling->prepared = true;
	sampling->pipeline.hurried = false;
	return start_threads(sampling) ?: tt_sampling_update(sampling);
}

int tt_sampling_await_attach(struct tt_sampling *sampling)
{
	int result = tt_sampling_update(sampling);

	if (sampling && !result)
		result = ask(sampling, TT_MESSAGE_ACKNOWLEDGE, ATTACH_TIMEOUT);
	return TT_MIN(result, 0);
}

struct tt_sampling_cost tt_sampling_cost(const struct tt_sampling *sampling)
{
	struct tt_sampler_counts counts;

	if (!sampling || !sampling->pipeline.sampler)
		return (struct tt_sampling_cost){ 0 };
	counts = tt_sampler_counts(sampling->pipeline.sampler);
	return (struct tt_sampling_cost){
		.cost_ns = counts.copying_ns + counts.ticks * sampling->tick_cost.interrupt_ns +
			   (uint64_t)((double)counts.copied_bytes * sampling->tick_cost.refill_ns) +
			   counts.switches * TT_SWITCH_COST,
		.running_ns = counts.ticks_ns,
	};
}

static int announce(struct tt_sampling *sampling, uint64_t time, uint64_t period_ns)
{
	struct tt_pipeline *pipeline = &sampling->pipeline;
	struct tt_sampling_item item = {
		.time = time,
		.period_ns = period_ns,
		.lost_samples = pipeline->dropped,
		.cost_ns = tt_sampling_cost(sampling).cost_ns,
		.only = !!(sampling->tracer->options.flags & TT_SESSION_SAMPLE_ONLY),
	};

	sampling->announced_at = time;
	if (pipeline->sampler)
		item.lost_samples += tt_sampler_counts(pipeline->sampler).lost;
	return tt_sink_put(&sampling->tracer->sink, TT_ITEM_SAMPLING, &item, NULL);
}

int tt_sampling_begin(struct tt_sampling *sampling)
{
	uint64_t now = tt_now();

	if (!sampling)
		return 0;
	sampling->started = true;
	sampling->stopped_at = 0;
	if (sampling->pipeline.sampler) {
		tt_sampler_open_window(sampling->pipeline.sampler);
		tt_queue_wake(&sampling->pipeline.orders);
	}
	return announce(sampling, now, sampling->pipeline.period_ns);
}

uint64_t tt_sampling_period_ns(const struct tt_sampling *sampling)
{
	return sampling ? sampling->pipeline.period_ns : 0;
}

int tt_sampling_set_period(struct tt_sampling *sampling, uint64_t period_ns)
{
	if (!sampling)
		return 0;
	sampling->pipeline.period_ns = period_ns;
	return sampling->started ? announce(sampling, tt_now(), period_ns) : 0;
}

int tt_sampling_fd(const struct tt_sampling *sampling)
{
	return sampling ? sampling->pipeline.items.wake : -1;
}

int tt_sampling_update(struct tt_sampling *sampling)
{
	int result;

	if (!sampling)
		return 0;
	tt_map_each(const struct tt_tracee, tracee, sampling->tracer->tracees) {
		struct process *process = sampling->prepared ? meet(sampling, tracee) : NULL;

		if (sampling->prepared && !process)
			return -ENOMEM;
		if (process && process->remapped && !process->removed)
			order(sampling, TT_MESSAGE_REMAP, tracee->number, tracee->pid);
		if (process)
			process->remapped = false;
	}
	tt_queue_wait(&sampling->pipeline.items, -1, 1);
	result = take_all(sampling);
	if (result || !sampling->started || sampling->stopped_at ||
	    tt_now() - sampling->announced_at < ANNOUNCING_PERIOD)
		return result;
	return announce(sampling, tt_now(), sampling->pipeline.period_ns);
}

int tt_sampling_flush(struct tt_sampling *sampling)
{
	int result;

	if (!sampling || !sampling->started)
		return 0;
	result = ask(sampling, TT_MESSAGE_FLUSH, FLUSH_TIMEOUT);
	if (result < 0 || sampling->stopped_at)
		return TT_MIN(result, 0);
	return announce(sampling, tt_now(), sampling->pipeline.period_ns);
}

void tt_sampling_note_mapping(struct tt_sampling *sampling, const struct tt_tracee *tracee)
{
	struct process *process =
		sampling ? tt_map_find(&sampling->processes, tracee->number) : NULL;

	if (process)
		process->remapped = true;
}

bool tt_sampling_release(struct tt_sampling *sampling, const struct tt_tracee *tracee)
{
	struct process *process = sampling && sampling->started ? meet(sampling, tracee) : NULL;

	if (!process)
		return true;
	remove_process(sampling, process);
	return process->finished;
}

void tt_sampling_forget(struct tt_sampling *sampling, const struct tt_tracee *tracee)
{
	struct process *process =
		sampling ? tt_map_find(&sampling->processes, tracee->number) : NULL;

	if (!process)
		return;
	remove_process(sampling, process);
	tt_map_remove(&sampling->processes, process);
}

void tt_sampling_stop(struct tt_sampling *sampling)
{
	if (!sampling || sampling->stopped_at)
		return;
	if (sampling->pipeline.sampler)
		tt_sampler_close_window(sampling->pipeline.sampler);
	sampling->stopped_at = tt_now();
}

static int await_last_items(struct tt_sampling *sampling)
{
	const struct process *oldest = tt_map_oldest(&sampling->processes);
	int result = ask(sampling, TT_MESSAGE_FLUSH, NAMING_TIMEOUT);

	if (result || !oldest)
		return TT_MIN(result, 0);
	sampling->pipeline.hurried = true;
	result = await_answer(sampling, HURRIED_TIMEOUT);
	if (result < 0)
		return result;
	return put_note(sampling, tt_map_key(oldest), oldest->pid,
			result ? "the last samples have no stacks: naming them took too long"
			       : "the last samples and totals are missing: they came too late");
}

int tt_sampling_finish(struct tt_sampling *sampling)
{
	int result;

	if (!sampling || !sampling->prepared)
		return 0;
	tt_sampling_stop(sampling);
	result = tt_sampling_update(sampling);
	tt_map_each(struct process, process, &sampling->processes)
		remove_process(sampling, process);
	result = result ?: await_last_items(sampling);
	if (!result && sampling->started)
		result = announce(sampling, sampling->stopped_at, 0);
	tt_map_clear(&sampling->processes);
	sampling->prepared = sampling->started = false;
	return result;
}

static bool end_thread(pthread_t thread)
{
	if (tt_thread_join_within(thread, HURRIED_TIMEOUT))
		return true;
	pthread_detach(thread);
	return false;
}

bool tt_sampling_close(struct tt_sampling **pointer)
{
	struct tt_sampling *sampling = *pointer;
	struct tt_pipeline *pipeline;
	bool ended;

	if (!sampling)
		return true;
	pipeline = &sampling->pipeline;
	pipeline->hurried = true;
	tt_queue_close(&pipeline->orders);
	ended = !sampling->has_reader || end_thread(sampling->reader);
	tt_queue_close(&pipeline->records);
	ended &= !sampling->has_namer || end_thread(sampling->namer);
	if (!ended) {
		*pointer = NULL;
		return false;
	}
	tt_sampler_close(&pipeline->sampler);
	tt_queue_clear(&pipeline->orders);
	tt_queue_clear(&pipeline->records);
	tt_queue_clear(&pipeline->items);
	tt_map_clear(&sampling->processes);
	tt_vector_clear(&sampling->frames);
	tt_names_clear(&sampling->modules);
	tt_free(pointer);
	return true;
}
