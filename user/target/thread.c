/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/thread.h"

#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "arch/architecture.h"
#include "base/files.h"
#include "target/memory/peek.h"

/* The first line of one of the thread's files; empty if it cannot be read. */
static void read_line(pid_t pid, pid_t tid, const char *file, char *line, size_t size)
{
	tt_read_start(tt_proc_path(pid, "task/%d/%s", tid, file).text, line, size);
	line[strcspn(line, "\n")] = '\0';
}

void tt_thread_name_call(int64_t number, char *name, size_t size)
{
	if (number < 0)
		*name = '\0';
	else if (tt_system_call_name(number))
		snprintf(name, size, "%s", tt_system_call_name(number));
	else
		snprintf(name, size, "%ld", (long)number);
}

bool tt_thread_read_state(pid_t pid, pid_t tid, struct tt_thread_state *thread)
{
	struct tt_thread_stop stop = { .system_call = -1 };

	thread->letter = tt_process_state(tid);
	if (!thread->letter)
		return false;
	read_line(pid, tid, "comm", thread->name, sizeof(thread->name));
	read_line(pid, tid, "wchan", thread->channel, sizeof(thread->channel));
	if (!strcmp(thread->channel, "0"))
		*thread->channel = '\0';
	tt_thread_read_stop(pid, tid, &stop);
	tt_thread_name_call(stop.system_call, thread->system_call, sizeof(thread->system_call));
	return true;
}

static void note_call(char *line, struct tt_thread_stop *stop)
{
	uint64_t arguments[4];

	stop->system_call = strtoll(line, &line, 10);
	for (size_t i = 0; i < TT_ARRAY_SIZE(arguments); i++)
		arguments[i] = strtoull(line, &line, 16);
	if (stop->system_call != SYS_futex)
		return;
	stop->futex = arguments[0];
	stop->shared = !(arguments[1] & FUTEX_PRIVATE_FLAG);
	stop->timed = !!arguments[3];
}

/* The line is "NUMBER ARGUMENTS... STACK_POINTER INSTRUCTION", or "running". */
bool tt_thread_read_stop(pid_t pid, pid_t tid, struct tt_thread_stop *stop)
{
	char line[256], *last, *before;

	read_line(pid, tid, "syscall", line, sizeof(line));
	last = strrchr(line, ' ');
	before = last ? memrchr(line, ' ', last - line) : NULL;
	if (!before)
		return false;
	*stop = (struct tt_thread_stop){ .instruction = strtoull(last, NULL, 16),
					 .stack_pointer = strtoull(before, NULL, 16) };
	note_call(line, stop);
	return true;
}

/* NSpid ends with the id by which a thread knows itself. */
static pid_t own_id(pid_t tid)
{
	char ids[128];

	if (tt_process_status(tid, "NSpid", ids, sizeof(ids)))
		return tid;
	return (pid_t)strtol(strrchr(ids, '\t') ?: ids, NULL, 10);
}

static void list_by_own_id(pid_t pid, struct tt_map *threads)
{
	tt_pids tids = { 0 };

	tt_process_list_threads(pid, &tids);
	tt_vector_each(tid, &tids) {
		pid_t *entry = tt_map_obtain(threads, own_id(*tid), sizeof(*entry));

		if (entry && !*entry)
			*entry = *tid;
	}
	tt_vector_clear(&tids);
}

pid_t tt_thread_holding(pid_t pid, uint64_t address, struct tt_map *threads)
{
	struct {
		int32_t word, count, owner;
	} mutex;
	const pid_t *holder;

	if (tt_peek_once(pid, address, &mutex, sizeof(mutex)) != sizeof(mutex))
		return 0;
	if (!tt_map_count(threads))
		list_by_own_id(pid, threads);
	holder = mutex.owner > 0 ? tt_map_find(threads, mutex.owner) : NULL;
	return holder ? *holder : 0;
}

/*
 * The descriptor's layout varies, but the start routine is its last pointer to code. Unlike a
 * stack, it can be read while the thread runs, and in code that has no rules for unwinding.
 */
const struct tt_mapping *tt_thread_start_mapping(pid_t tid, uint64_t thread_pointer,
						 const tt_mappings *mappings)
{
	size_t size = tt_architecture.thread_descriptor_size;
	tt_autofree uint64_t *words = malloc(size);
	const struct tt_mapping *mapping = NULL;

	size = words ? tt_peek_once(tid, thread_pointer, words, size) : 0;
	for (size_t index = size / sizeof(*words); !mapping && index--;)
		mapping = tt_mapping_at(mappings, words[index]);
	return mapping;
}
