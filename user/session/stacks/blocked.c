/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A thread's frames stand still only while it is on no CPU. So all is copied first, in a short
 * while, and named only if the thread has not run meanwhile.
 */
#include "session/stacks/blocked.h"

#include "base/clock.h"
#include "base/pattern.h"
#include "target/memory/peek.h"
#include "target/thread.h"

/* One that waits for Python's lock wakes every 5 ms. */
#define TRIES 8

/* A lock is taken this near to the system call. */
#define LOCK_DEPTH 10

struct copy {
	struct tt_python_sample python;
	struct tt_snapshot snapshot;
	struct tt_thread_stop stop;
	struct tt_inspection seen;
	bool preempted;
	struct tt_native_stack native;
	char bytes[TT_INSPECTED_STACK];
};

struct tt_snapshot tt_snapshot_at(const struct tt_user_registers *registers)
{
	return (struct tt_snapshot){ .time = tt_now(),
				     .instruction = registers->instruction,
				     .stack_pointer = registers->stack_pointer,
				     .frame_pointer = registers->frame_pointer,
				     .registers = (const uint64_t *)registers->words };
}

/* Without an inspector, only /proc tells where a thread is, and only of one that sleeps. */
static bool locate(const struct tt_blocked_process *process, pid_t tid, struct copy *copy)
{
	const struct tt_inspection *seen = &copy->seen;

	copy->seen = tt_inspect(process->inspector, tid);
	copy->stop = (struct tt_thread_stop){ .system_call = -1 };
	copy->preempted = !tt_thread_read_stop(process->pid, tid, &copy->stop);
	if (seen->registers.instruction)
		copy->snapshot = tt_snapshot_at(&seen->registers);
	else
		copy->snapshot = (struct tt_snapshot){ .time = tt_now(),
						       .instruction = copy->stop.instruction,
						       .stack_pointer = copy->stop.stack_pointer };
	return !seen->on_cpu &&
	       (!copy->preempted || (process->with_preempted && seen->registers.instruction));
}

/* To be off a CPU again after it has run, a thread must have left one. */
static bool has_run(const struct tt_blocked_process *process, pid_t tid, const struct copy *copy)
{
	struct tt_inspection seen = tt_inspect(process->inspector, tid);
	struct tt_thread_stop stop;

	if (seen.registers.instruction || copy->seen.registers.instruction)
		return memcmp(&seen, &copy->seen, sizeof(seen)) != 0;
	return !tt_thread_read_stop(process->pid, tid, &stop) ||
	       memcmp(&stop, &copy->stop, sizeof(stop)) != 0;
}

/* Fails with -EAGAIN if the thread has run. */
static int take_copy(struct tt_symbolizer *symbolizer, const struct tt_blocked_process *process,
		     pid_t tid, struct copy *copy)
{
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(tid);
	struct tt_snapshot *snapshot = &copy->snapshot;

	if (!locate(process, tid, copy))
		return -EAGAIN;
	snapshot->start = snapshot->stack_pointer;
	snapshot->bytes = copy->bytes;
	/* Without an inspector the end is not known, but the kernel refuses a device's memory. */
	snapshot->size = tt_peek_resident(&peek, snapshot->start, copy->bytes,
					  copy->seen.stack_size ?: sizeof(copy->bytes));
	memset(&copy->python, 0, tt_python_sample_size(0));
	if (process->python && copy->seen.thread_pointer &&
	    tt_python_cache_walk(&symbolizer->python, process->python, tid,
				 copy->seen.thread_pointer, &copy->python))
		return -ENOMEM;
	return has_run(process, tid, copy) ? -EAGAIN : 0;
}

static int read_thread(struct tt_symbolizer *symbolizer, const struct tt_blocked_process *process,
		       pid_t tid, struct copy *copy)
{
	int tries = tt_now() < process->retry_until ? TRIES : 1;
	int result = copy ? -EAGAIN : -ENOMEM;

	while (tries-- && result == -EAGAIN)
		result = take_copy(symbolizer, process, tid, copy);
	if (!result)
		tt_unwind(&symbolizer->unwinder, process->number, &copy->snapshot, &copy->native);
	return result;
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
bool tt_stack_takes_mutex(const struct tt_native_stack *native)
{
	return is_in(native, "*pthread_mutex_lock*");
}

static bool takes_mutex(const struct copy *copy)
{
	return copy->stop.futex && !copy->stop.shared && tt_stack_takes_mutex(&copy->native);
}

int tt_blocked_read(struct tt_symbolizer *symbolizer, struct tt_blocked_process *process, pid_t tid,
		    struct tt_thread_place *place)
{
	tt_autofree struct copy *copy = malloc(sizeof(*copy));
	int result = read_thread(symbolizer, process, tid, copy);

	if (result)
		return result;
	*place = (struct tt_thread_place){
		.preempted = copy->preempted,
		.holds_gil = copy->python.flags & TT_PYTHON_HOLDS_GIL,
		.for_gil = tt_python_is_gil(copy->python.gil, copy->stop.futex),
	};
	tt_thread_name_call(copy->stop.system_call, place->system_call, sizeof(place->system_call));
	if (takes_mutex(copy) && !place->for_gil)
		place->holder =
			tt_thread_holding(process->pid, copy->stop.futex, &process->threads);
	return tt_merge(symbolizer, process->pid, &copy->snapshot, &copy->native, &copy->python,
			&place->merged);
}

int tt_blocked_stack(struct tt_symbolizer *symbolizer, struct tt_blocked_process *process,
		     pid_t tid, struct tt_thread_dump_item *item)
{
	tt_autofree struct copy *copy = malloc(sizeof(*copy));
	int result = read_thread(symbolizer, process, tid, copy);

	if (result)
		return result == -EAGAIN ? 0 : result;
	item->cut = is_cut(&copy->native);
	if (copy->stop.futex && !copy->stop.shared && !copy->stop.timed)
		item->at_lock = takes_mutex(copy) || takes_ownerless_lock(&copy->native);
	if (item->at_lock && takes_mutex(copy))
		item->holder = tt_thread_holding(process->pid, copy->stop.futex, &process->threads);
	return tt_python_cache_intern(&symbolizer->python, copy->python.frames,
				      copy->python.flags & TT_PYTHON_TORN ? 0 : copy->python.count,
				      &item->stack)
		       ?: tt_symbolizer_intern_native(symbolizer, &copy->native, &item->stack);
}
