/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A thread's frames stand still only while it is on no CPU. So all is copied first, in a short
 * while, and named only if the thread has not run meanwhile.
 */
#include "session/stacks/blocked.h"

#include "base/clock.h"
#include "base/pattern.h"
#include "target/thread.h"

#define STACK_SIZE (128 << 10)

/* One that waits for Python's lock wakes every 5 ms. */
#define TRIES 8

/* A lock is taken this near to the system call. */
#define LOCK_DEPTH 10

struct copy {
	struct tt_python_stack python;
	struct tt_snapshot native;
	uint64_t futex;
	char bytes[STACK_SIZE];
};

static void free_copy(struct copy **copy)
{
	if (*copy)
		tt_python_stack_clear(&(*copy)->python);
	tt_free(copy);
}

/* Fails with -EAGAIN if the thread has run. To be blocked again, it must have left a CPU. */
static int take_copy(const struct tt_blocked_process *process, pid_t tid, struct copy *copy)
{
	struct tt_inspection seen = tt_inspect(process->inspector, tid), seen_again;
	struct tt_thread_stop stop, stop_again;

	tt_python_stack_clear(&copy->python);
	if (!tt_thread_read_stop(process->pid, tid, &stop))
		return -EAGAIN;
	copy->futex = stop.futex;
	copy->native = (struct tt_snapshot){
		.time = tt_now(),
		.instruction = stop.instruction,
		.stack_pointer = stop.stack_pointer,
		.frame_pointer = seen.frame_pointer,
		.start = stop.stack_pointer,
		.bytes = copy->bytes,
		.size = tt_thread_read_memory(tid, stop.stack_pointer, copy->bytes, STACK_SIZE),
	};
	if (process->python && seen.thread_pointer &&
	    tt_python_walk(process->python, tid, seen.thread_pointer, &copy->python))
		return -ENOMEM;
	if (!tt_thread_read_stop(process->pid, tid, &stop_again))
		return -EAGAIN;
	seen_again = tt_inspect(process->inspector, tid);
	if (memcmp(&stop, &stop_again, sizeof(stop)) != 0 ||
	    memcmp(&seen, &seen_again, sizeof(seen)) != 0)
		return -EAGAIN;
	return 0;
}

/* Whether the part that is missing could be the call that it waits in. */
static bool is_cut(const struct tt_native_stack *native)
{
	for (size_t i = 0; i < native->count; i++)
		if (native->frames[i].own || native->frames[i].interpreter)
			return false;
	return !native->whole;
}

static bool is_in(const struct tt_native_stack *native, const char *pattern)
{
	for (size_t i = 0; i < TT_MIN(native->count, (size_t)LOCK_DEPTH); i++)
		if (tt_pattern_match(pattern, native->frames[i].source->function, NULL) ||
		    tt_pattern_match(pattern, native->frames[i].source->file, NULL))
			return true;
	return false;
}

/* Python's SimpleQueue is made of a lock. */
static bool takes_ownerless_lock(const struct tt_native_stack *native)
{
	if (is_in(native, "*pthread_rwlock_*lock*"))
		return true;
	return (is_in(native, "*PyThread_acquire_lock*") || is_in(native, "_PyMutex_Lock*")) &&
	       !is_in(native, "_queue_*") && !is_in(native, "*/_queue*");
}

/* To the kernel, locks and conditions are all futexes. Only the callers tell them apart. */
static void note_lock(struct tt_blocked_process *process, uint64_t futex,
		      const struct tt_native_stack *native, struct tt_thread_dump_item *item)
{
	bool at_mutex = is_in(native, "*pthread_mutex_lock*");

	item->at_lock = at_mutex || takes_ownerless_lock(native);
	if (at_mutex)
		item->holder = tt_thread_holding(process->pid, futex, &process->threads);
}

int tt_blocked_stack(struct tt_symbolizer *symbolizer, struct tt_blocked_process *process,
		     pid_t tid, struct tt_thread_dump_item *item)
{
	tt_cleanup(free_copy) struct copy *copy = calloc(1, sizeof(*copy));
	int tries = tt_now() < process->retry_until ? TRIES : 1;
	int result = copy ? -EAGAIN : -ENOMEM;
	struct tt_native_stack native;

	while (tries-- && result == -EAGAIN)
		result = take_copy(process, tid, copy);
	if (result)
		return result == -EAGAIN ? 0 : result;
	tt_unwind(&symbolizer->unwinder, process->number, &copy->native, &native);
	item->cut = is_cut(&native);
	if (copy->futex)
		note_lock(process, copy->futex, &native, item);
	return tt_python_cache_intern_walked(&symbolizer->python, &copy->python, &item->stack)
		       ?: tt_symbolizer_intern_native(symbolizer, &native, &item->stack);
}
