/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/thread_dump.h"

#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "session/stacks/blocked.h"
#include "target/thread.h"

/* Before Linux 6.1, each look at a thread walks all of the host's tasks. */
#define TIME_LIMIT (2 * TT_SECOND)

/* An idle thread wakes now and then, and on a busy host must wait for a CPU to go back to sleep. */
#define SETTLING (100 * TT_MILLISECOND)
#define POLL_MICROSECONDS 2000

struct dump {
	struct tt_tracer *tracer;
	struct tt_blocked_process process; /* the one whose turn it is */
	tt_mappings mappings;
	uint64_t silent_since;
	size_t threads_left;
	uint64_t settling_ns; /* that is left, for all threads together */
	bool begun;
};

static bool read_settled(struct dump *dump, pid_t pid, pid_t tid, struct tt_thread_state *thread)
{
	while (tt_thread_read_state(pid, tid, thread)) {
		uint64_t before = tt_now();

		if (thread->letter != 'R' || !dump->settling_ns)
			return true;
		usleep(POLL_MICROSECONDS);
		dump->settling_ns -= TT_MIN(dump->settling_ns, tt_now() - before);
	}
	return false;
}

static int take_thread(struct dump *dump, pid_t tid)
{
	struct tt_blocked_process *process = &dump->process;
	struct tt_thread_dump_item item = { .process = process->number,
					    .since = dump->silent_since };
	const struct tt_mapping *started_in = NULL;
	struct tt_tracer *tracer = dump->tracer;
	struct tt_thread_state thread;
	char text[sizeof(thread) + PATH_MAX];

	if (!read_settled(dump, process->pid, tid, &thread))
		return 0;
	item.tid = tid;
	item.state = thread.letter;
	if (thread.letter == 'R' && tid != process->pid)
		started_in = tt_thread_start_mapping(
			tid, tt_inspect(dump->process.inspector, tid).thread_pointer,
			&dump->mappings);
	snprintf(text, sizeof(text), "%s\n%s\n%s\n%s", thread.name, thread.system_call,
		 thread.channel, started_in ? started_in->path : "");
	return tt_blocked_stack(&tracer->symbolizer, process, tid, &item)
		       ?: tt_sink_put(&tracer->sink, TT_ITEM_THREAD_DUMP, &item, text);
}

static int take_process(struct dump *dump, const struct tt_tracee *tracee)
{
	struct tt_symbolizer *symbolizer = &dump->tracer->symbolizer;
	tt_pids threads = { 0 };
	struct tt_python python;
	int result = 0;

	if (!tt_mappings_read(tracee->pid, &dump->mappings, NULL))
		result = tt_symbolizer_learn(symbolizer, tracee->number, tracee->pid,
					     &dump->mappings, &python);
	dump->process.number = tracee->number;
	dump->process.pid = tracee->pid;
	dump->process.python = result > 0 ? &python : NULL;
	result = TT_MIN(result, 0);
	tt_process_list_threads(tracee->pid, &threads);
	threads.count = TT_MIN(threads.count, TT_MIN(TT_MAX_LISTED_THREADS, dump->threads_left));
	dump->threads_left -= threads.count;
	tt_vector_each(tid, &threads)
		result = result ?: take_thread(dump, *tid);
	tt_vector_clear(&threads);
	tt_mappings_clear(&dump->mappings);
	tt_map_clear(&dump->process.threads);
	dump->process.python = NULL;
	if (!dump->tracer->stacks)
		tt_unwinder_forget(&symbolizer->unwinder, tracee->number);
	return result;
}

/* Any enqueue can block: on a full queue, or to copy pageable memory, whatever its name says. */
static int name_waits(struct tt_tracer *tracer)
{
	int result = 0;

	tt_vector_each(probe, &tracer->catalog->probes) {
		struct tt_sync_name_item item = { probe->spec.pack };
		enum tt_event event = probe->spec.event;

		if ((event != TT_EVENT_SYNC && event != TT_EVENT_ENQUEUE) || probe->locator.kind)
			continue;
		tt_vector_each(symbol, &probe->symbols)
			result = result
					 ?: tt_sink_put(&tracer->sink, TT_ITEM_SYNC_NAME, &item,
							*symbol);
	}
	return result;
}

/* Most captures end with no silent process, and are spared this. */
static int begin(struct dump *dump)
{
	if (dump->begun)
		return 0;
	dump->begun = true;
	dump->process.retry_until = tt_now() + TIME_LIMIT;
	dump->settling_ns = SETTLING;
	dump->process.inspector = tt_inspector_open();
	if (!dump->process.inspector &&
	    tt_frame_table_note(
		    &dump->tracer->symbolizer.frames,
		    "silent threads have no Python frames, and their native stacks may end "
		    "early: the kernel refuses a BPF iterator over tasks"))
		return -ENOMEM;
	return name_waits(dump->tracer);
}

static int dump_silent(struct tt_source_state *state)
{
	struct dump dump = { .tracer = state->tracer, .threads_left = TT_MAX_ROWS };
	uint64_t now = state->tracer->ended_at;
	int result = 0;

	/* Without probes, a process that works is as silent as one that hangs. */
	if (state->tracer->sample_only)
		return 0;
	tt_map_each(const struct tt_tracee, tracee, state->tracer->tracees) {
		dump.silent_since = tt_analysis_silent_since(state->analysis, tracee->number, now);
		if (!result && dump.silent_since && dump.threads_left &&
		    !tt_process_has_exited(tracee->pidfd))
			result = begin(&dump) ?: take_process(&dump, tracee);
	}
	tt_inspector_close(&dump.process.inspector);
	return result;
}

const struct tt_source_type tt_thread_dump_source = { .poll[TT_POLL_END] = dump_silent };
