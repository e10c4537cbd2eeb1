/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/thread_dump.h"

#include <dirent.h>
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
	struct tt_inspector_bpf *inspector;
	size_t threads_left;
	uint64_t retry_until;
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

static int take_thread(struct dump *dump, const struct tt_blocked_process *process,
		       const tt_mappings *mappings, pid_t tid, uint64_t since)
{
	struct tt_thread_dump_item item = { .process = process->number, .since = since };
	const struct tt_mapping *starter = NULL;
	struct tt_tracer *tracer = dump->tracer;
	struct tt_thread_state thread;
	char text[sizeof(thread) + PATH_MAX];

	if (!read_settled(dump, process->pid, tid, &thread))
		return 0;
	item.tid = tid;
	item.state = thread.letter;
	if (thread.letter == 'R' && tid != process->pid)
		starter = tt_thread_starter(tid, tt_inspect(dump->inspector, tid).thread_pointer,
					    mappings);
	snprintf(text, sizeof(text), "%s\n%s\n%s\n%s", thread.name, thread.system_call,
		 thread.channel, starter ? starter->path : "");
	return tt_blocked_stack(&tracer->symbolizer, process, tid, &item)
		       ?: tt_sink_put(&tracer->sink, TT_ITEM_THREAD_DUMP, &item, text);
}

static int take_threads(struct dump *dump, const struct tt_blocked_process *process,
			const tt_mappings *mappings, uint64_t since)
{
	const struct dirent *entry;
	size_t count = 0;
	char path[32];
	int result = 0;
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
	threads = opendir(path);
	if (!threads)
		return 0;
	while (!result && count < TT_MIN(TT_MAX_LISTED_THREADS, dump->threads_left) &&
	       (entry = readdir(threads))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid <= 0)
			continue;
		result = take_thread(dump, process, mappings, tid, since);
		count++;
	}
	dump->threads_left -= count;
	closedir(threads);
	return result;
}

static int take_process(struct dump *dump, const struct tt_tracee *tracee, uint64_t since)
{
	struct tt_blocked_process process = { .number = tracee->number,
					      .pid = tracee->pid,
					      .inspector = dump->inspector,
					      .retry_until = dump->retry_until };
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	struct tt_tracer *tracer = dump->tracer;
	struct tt_python python;
	int result = 0;

	if (!tt_mappings_read(tracee->pid, &mappings, NULL))
		result = tt_symbolizer_learn(&tracer->symbolizer, tracee->number, tracee->pid,
					     &mappings, &python);
	process.python = result > 0 ? &python : NULL;
	if (result >= 0)
		result = take_threads(dump, &process, &mappings, since);
	if (!tracer->options.stacks)
		tt_unwinder_forget(&tracer->symbolizer.unwinder, tracee->number);
	return result;
}

/* Any enqueue can block: on a full queue, or to copy pageable memory, whatever its name says. */
static int name_waits(struct tt_tracer *tracer)
{
	int result = 0;

	tt_vector_each(probe, &tracer->options.catalog->probes) {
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
	dump->retry_until = tt_now() + TIME_LIMIT;
	dump->settling_ns = SETTLING;
	dump->inspector = tt_inspector_open();
	if (!dump->inspector &&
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
	uint64_t now = tt_now();
	int result = 0;

	tt_map_each(const struct tt_tracee, tracee, state->tracer->tracees) {
		uint64_t since = tt_analysis_silent_since(state->analysis, tracee->number, now);

		if (!result && since && dump.threads_left && !tt_process_has_exited(tracee->pidfd))
			result = begin(&dump) ?: take_process(&dump, tracee, since);
	}
	tt_inspector_close(&dump.inspector);
	return result;
}

const struct tt_source_type tt_thread_dump_source = { .poll[TT_POLL_END] = dump_silent };
