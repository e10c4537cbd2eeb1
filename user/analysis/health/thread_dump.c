/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/health/thread_dump.h"

#include "analysis/core/stream.h"
#include "analysis/health/contention.h"
#include "base/clock.h"
#include "base/pattern.h"

#define SILENCE TT_SECOND
#define LATELY TT_SECOND /* half the age of a wait that may be called stuck */

struct tt_open_wait {
	struct tt_wait_row row;
	uint32_t origin;
	uint64_t item_ended_at; /* of one that is older than the wait; or 0 */
};

struct tt_standing {
	struct tt_thread_dump_item item;
	struct tt_thread_row row; /* with the analysis's texts */
	const char *starter;	  /* the module that started it, if it is running */
	uint32_t op;
};

uint64_t tt_analysis_silent_since(const struct tt_analysis *analysis, uint32_t number, uint64_t now)
{
	const struct tt_process *process = tt_map_find(&analysis->processes, number);

	if (!process || !process->packs.count)
		return 0;
	if (process->last_hit < analysis->capture.time)
		return analysis->capture.time;
	return process->last_hit + SILENCE <= now ? process->last_hit : 0;
}

/* Keeps the next line of *@text, and moves past it. */
static const char *keep_line(struct tt_stuck *stuck, const char **text)
{
	size_t length = strcspn(*text, "\n");
	int number = tt_names_add(&stuck->texts, *text, length);

	*text += length + !!(*text)[length];
	return number < 0 ? NULL : tt_names_text(&stuck->texts, number);
}

static uint32_t open_op(const struct tt_process *process, uint32_t tid)
{
	const struct tt_thread *thread = tt_map_find(&process->calls.threads, tid);

	for (size_t depth = thread ? thread->calls.count : 0; depth--;)
		if (thread->calls.items[depth].span)
			return thread->calls.items[depth].op;
	return 0;
}

int tt_stuck_put_standing(struct tt_analysis *analysis, const struct tt_item *item)
{
	struct tt_standing standing = { .item = *(const struct tt_thread_dump_item *)item->data };
	struct tt_stuck *stuck = &analysis->stuck;
	struct tt_thread_row *row = &standing.row;
	const struct tt_process *process = tt_map_find(&analysis->processes, standing.item.process);
	const char *text = item->text;

	if (!text || !process)
		return -EBADMSG;
	if (stuck->standings.count == TT_MAX_ROWS)
		return 0;
	row->name = keep_line(stuck, &text);
	row->system_call = keep_line(stuck, &text);
	row->channel = keep_line(stuck, &text);
	standing.starter = keep_line(stuck, &text);
	if (process->losses == analysis->losses)
		standing.op = open_op(process, standing.item.tid);
	if (!row->name || !row->system_call || !row->channel || !standing.starter)
		return -ENOMEM;
	return tt_vector_push(&stuck->standings, standing);
}

int tt_stuck_put_sync_name(struct tt_analysis *analysis, const struct tt_item *item)
{
	struct tt_stuck *stuck = &analysis->stuck;
	const char *text = item->text, *pattern;

	if (!text)
		return -EBADMSG;
	if (stuck->sync_names.count == TT_MAX_ROWS)
		return 0;
	pattern = keep_line(stuck, &text);
	return pattern ? tt_vector_push(&stuck->sync_names, pattern) : -ENOMEM;
}

/* The outermost, since the layers below it are parts of the same wait. */
static const struct tt_call *wait_of(const struct tt_thread *thread)
{
	tt_vector_each(call, &thread->calls)
		if (tt_call_is_wait(call))
			return call;
	return NULL;
}

void tt_stuck_note_item(struct tt_process *process, uint64_t enqueued_at, uint64_t ended_at)
{
	if (enqueued_at + LATELY <= ended_at)
		process->late_item = (struct tt_late_item){ enqueued_at, ended_at };
}

/*
 * A wait can be for work on any stream, by way of events, but not for what was enqueued after it
 * began. So a server that goes on with other requests excuses no wait.
 */
static bool runs_older_item(const struct tt_process *process, const struct tt_wait_row *wait)
{
	tt_map_each(const struct tt_driver, driver, &process->drivers)
		tt_map_each(const struct tt_handle, handle, &driver->handles)
			if (handle->began_at && !handle->reached &&
			    (handle->submitted_at <= wait->start_ns ||
			     handle->submitter == wait->tid))
				return true;
	return false;
}

int tt_stuck_keep_wait(struct tt_stuck *stuck, const struct tt_process *process,
		       struct tt_wait_row row, uint32_t origin)
{
	const struct tt_late_item *late = &process->late_item;
	uint64_t ended_at = late->enqueued_at <= row.start_ns ? late->ended_at : 0;

	if (stuck->waits.count == TT_MAX_ROWS)
		return 0;
	row.pid = process->pid;
	row.longest_ended_ns = TT_MAX(row.longest_ended_ns, process->longest_wait_ns);
	tt_vector_each(wait, &stuck->waits)
		if (wait->row.pid == row.pid && wait->row.tid == row.tid)
			return 0;
	if (runs_older_item(process, &row))
		row.headway = TT_HEADWAY_RUNNING;
	return tt_vector_push(&stuck->waits, ((struct tt_open_wait){ row, origin, ended_at }));
}

static int keep_waits(struct tt_analysis *analysis, const struct tt_process *process)
{
	tt_map_each(const struct tt_thread, thread, &process->calls.threads) {
		const struct tt_call *call = wait_of(thread);
		struct tt_wait_row row = { .tid = tt_map_key(thread) };

		if (!call)
			continue;
		row.start_ns = call->start;
		row.enqueue = call->known->spec.event == TT_EVENT_ENQUEUE;
		if (tt_stuck_keep_wait(
			    &analysis->stuck, process, row,
			    tt_stacks_origin(&analysis->stacks, call->op, call->stack)) ||
		    tt_handover_wait(analysis, process, row.tid, call))
			return -ENOMEM;
	}
	return 0;
}

int tt_stuck_end_capture(struct tt_analysis *analysis)
{
	/* The capture goes on, and the returns will not be seen. */
	if (tt_overhead_is_paused(&analysis->overhead))
		return 0;
	/* What was lost may have been a return. */
	tt_map_each(const struct tt_process, process, &analysis->processes)
		if (process->losses == analysis->losses && keep_waits(analysis, process))
			return -ENOMEM;
	return 0;
}

static const char *sync_in(const struct tt_stuck *stuck, struct tt_stack stack)
{
	for (size_t depth = stack.count; depth--;)
		tt_vector_each(pattern, &stuck->sync_names)
			if (!stack.frames[depth].python &&
			    tt_pattern_match(*pattern, stack.frames[depth].function, NULL))
				return stack.frames[depth].function;
	return "";
}

static const char *state_name(uint32_t letter)
{
	switch (letter) {
	case 'R':
		return "running";
	case 'S':
		return "sleeping";
	case 'D':
		return "uninterruptible";
	case 'T':
	case 't':
		return "stopped";
	case 'Z':
		return "exited";
	default:
		return "unknown";
	}
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

static bool is_python(const struct tt_frame *frame, const char *file, const char *function)
{
	return frame->python && !strcmp(frame->function, function) &&
	       tt_pattern_match(file, frame->file, NULL);
}

static size_t python_depth(struct tt_stack stack)
{
	size_t depth = 0;

	while (depth < stack.count && !stack.frames[depth].python)
		depth++;
	return depth;
}

/* To the kernel, an empty queue is a lock like any other. */
static bool waits_for_work(struct tt_stack stack)
{
	size_t depth = python_depth(stack);

	if (depth < stack.count && is_python(&stack.frames[depth], "*/threading.py", "wait"))
		depth++;
	return depth < stack.count && is_python(&stack.frames[depth], "*/queue.py", "get");
}

/* Python builds its conditions, events and joins of locks. */
static bool waits_for_signal(struct tt_stack stack)
{
	static const char *const waits[] = { "wait", "_wait_for_tstate_lock", "_shutdown", NULL };
	size_t first = python_depth(stack);

	if (first < stack.count &&
	    is_python(&stack.frames[first], "*/futures/thread.py", "_worker"))
		return true;
	for (size_t depth = first; depth < TT_MIN(first + 2, stack.count); depth++)
		if (!stack.frames[depth].own && is_among(stack.frames[depth].function, waits))
			return true;
	return false;
}

static enum tt_activity activity_of(const struct tt_thread_row *row, uint32_t letter)
{
	static const char *const outgoing[] = { "connect", "flock",  "fsync", "openat", "pread64",
						"sendmsg", "sendto", "write", "writev", NULL };
	static const char *const inward[] = { "futex", "ioctl", "", NULL };

	if (letter == 'T' || letter == 't')
		return TT_ACTIVITY_STOPPED;
	if (*row->sync)
		return TT_ACTIVITY_WAITING;
	if (letter == 'R')
		return TT_ACTIVITY_BUSY;
	if (letter == 'D' || *row->op || is_among(row->system_call, outgoing))
		return TT_ACTIVITY_BLOCKED;
	if (is_among(row->system_call, inward) && !waits_for_work(row->stack))
		return TT_ACTIVITY_LOCKED;
	return TT_ACTIVITY_IDLE;
}

/* Whether the sync of @row has called into @module. The language's own libraries are everyone's. */
static bool sleeps_in(const struct tt_thread_row *row, const char *module)
{
	if (!*module || tt_pattern_match("*/lib*c++.so*", module, NULL) ||
	    tt_pattern_match("*/libc.so*", module, NULL))
		return false;
	for (size_t depth = 0; depth < row->stack.count; depth++) {
		if (!strcmp(row->stack.frames[depth].file, module))
			return true;
		if (row->stack.frames[depth].function == row->sync)
			break;
	}
	return false;
}

/* A device that is the CPU works on threads of its driver's. They show what began unseen. */
static bool has_running_driver(const struct tt_stuck *stuck, const struct tt_standing *waiter,
			       const struct tt_thread_row *row)
{
	tt_vector_each(other, &stuck->standings)
		if (other->item.process == waiter->item.process && sleeps_in(row, other->starter))
			return true;
	return false;
}

static int report_standing(const struct tt_analysis *analysis, const struct tt_standing *standing,
			   struct tt_report *report)
{
	const struct tt_process *process =
		tt_map_find(&analysis->processes, standing->item.process);
	struct tt_thread_row *row;

	if (!process)
		return 0;
	row = tt_vector_add(&report->threads);
	if (!row)
		return -ENOMEM;
	row->pid = process->pid;
	row->tid = standing->item.tid;
	row->silent_ns = tt_report_age(
		report, TT_MAX(process->last_hit, standing->item.since ?: analysis->capture.time));
	row->state = state_name(standing->item.state);
	row->name = tt_report_string(report, standing->row.name);
	row->system_call = tt_report_string(report, standing->row.system_call);
	row->channel = tt_report_string(report, standing->row.channel);
	row->stack = tt_stacks_report(&analysis->stacks, standing->item.stack, report);
	row->cut = standing->item.cut;
	row->holder = standing->item.holder;
	row->at_lock = standing->item.at_lock && (row->holder || !waits_for_signal(row->stack));
	row->sync = sync_in(&analysis->stuck, row->stack);
	row->op = tt_report_string(report, tt_names_text(&analysis->ops.names, standing->op));
	row->activity = activity_of(row, standing->item.state);
	if (*row->sync && has_running_driver(&analysis->stuck, standing, row))
		row->headway = TT_HEADWAY_RUNNING;
	return 0;
}

/* The thread is still in the call, so each knows something of the other. */
static void join(struct tt_wait_row *wait, struct tt_thread_row *thread)
{
	if (!wait->stack.count)
		wait->stack = thread->stack;
	wait->headway = thread->headway = TT_MAX(wait->headway, thread->headway);
	thread->activity = TT_MAX(thread->activity, TT_ACTIVITY_WAITING);
}

static int compare_waits(const void *left, const void *right)
{
	const struct tt_wait_row *a = left, *b = right;

	return TT_COMPARE(a->start_ns, b->start_ns) ?: TT_COMPARE(a->tid, b->tid);
}

int tt_stuck_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_vector_each(standing, &analysis->stuck.standings)
		if (report_standing(analysis, standing, report))
			return -ENOMEM;
	tt_contention_mark(report);
	tt_vector_each(wait, &analysis->stuck.waits) {
		struct tt_wait_row row = wait->row;

		tt_stacks_report_origin(analysis, wait->origin, report, &row.op, &row.stack);
		if (wait->item_ended_at && tt_report_age(report, wait->item_ended_at) < LATELY)
			row.headway = TT_HEADWAY_COMPLETING;
		tt_vector_each(thread, &report->threads)
			if (thread->pid == row.pid && thread->tid == row.tid)
				join(&row, thread);
		if (tt_vector_push(&report->open_waits, row))
			return -ENOMEM;
	}
	tt_vector_sort(&report->open_waits, compare_waits);
	return 0;
}

void tt_stuck_clear(struct tt_stuck *stuck)
{
	tt_vector_clear(&stuck->waits);
	tt_vector_clear(&stuck->standings);
	tt_vector_clear(&stuck->sync_names);
	tt_names_clear(&stuck->texts);
}
