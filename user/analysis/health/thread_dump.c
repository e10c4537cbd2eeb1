/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Says what each thread of a silent process was doing when the last capture ended. */

#include "analysis/core/reducer.h"
#include "base/pattern.h"

struct dumped_thread {
	struct tt_thread_dump_item item;
	struct tt_thread_row row; /* with the texts of the dump */
	const char *starter;	  /* the module that started it, if it is running */
	uint32_t op;
};

struct dump {
	TT_VECTOR(struct dumped_thread) threads;
	TT_VECTOR(const char *) sync_names; /* patterns */
	struct tt_names texts;
};

TT_ANALYSIS_STATE(thread_dump, struct dump, dump_of);

/* Keeps the next line of *@text, and moves past it. */
static const char *keep_line(struct dump *dump, const char **text)
{
	size_t length = strcspn(*text, "\n");
	int number = tt_names_add(&dump->texts, *text, length);

	*text += length + !!(*text)[length];
	return number < 0 ? NULL : tt_names_text(&dump->texts, number);
}

static uint32_t open_op(const struct tt_process *process, uint32_t tid)
{
	const struct tt_thread *thread = tt_map_find(&process->threads, tid);

	for (size_t depth = thread ? thread->calls.count : 0; depth--;)
		if (thread->calls.items[depth].span)
			return thread->calls.items[depth].op;
	return 0;
}

static int put_thread(const struct tt_input *input)
{
	struct dumped_thread dumped = { .item = *(const struct tt_thread_dump_item *)input->data };
	struct dump *dump = dump_of(input->analysis);
	struct tt_thread_row *row = &dumped.row;
	const char *text = input->text;

	if (dump->threads.count == TT_MAX_ROWS)
		return 0;
	row->name = keep_line(dump, &text);
	row->system_call = keep_line(dump, &text);
	row->channel = keep_line(dump, &text);
	dumped.starter = keep_line(dump, &text);
	if (!tt_process_may_have_lost(input->process))
		dumped.op = open_op(input->process, dumped.item.tid);
	if (!row->name || !row->system_call || !row->channel || !dumped.starter)
		return -ENOMEM;
	return tt_vector_push(&dump->threads, dumped);
}

static int put_sync_name(const struct tt_input *input)
{
	struct dump *dump = dump_of(input->analysis);
	const char *text = input->text, *pattern;

	if (dump->sync_names.count == TT_MAX_ROWS)
		return 0;
	pattern = keep_line(dump, &text);
	return pattern ? tt_vector_push(&dump->sync_names, pattern) : -ENOMEM;
}

static const char *sync_in(const struct dump *dump, struct tt_stack stack)
{
	for (size_t depth = stack.count; depth--;)
		tt_vector_each(pattern, &dump->sync_names)
			if (!stack.frames[depth].python &&
			    tt_pattern_match(*pattern, stack.frames[depth].function, NULL))
				return stack.frames[depth].function;
	return "";
}

static const char *state_name(uint32_t letter)
{
	static const char *const names[] = {
		['R'] = "running", ['S'] = "sleeping", ['D'] = "uninterruptible",
		['T'] = "stopped", ['t'] = "stopped",  ['Z'] = "exited"
	};

	return letter < TT_ARRAY_SIZE(names) && names[letter] ? names[letter] : "unknown";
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
static bool has_running_driver(const struct dump *dump, const struct dumped_thread *waiter,
			       const struct tt_thread_row *row)
{
	tt_vector_each(other, &dump->threads)
		if (other->item.process == waiter->item.process && sleeps_in(row, other->starter))
			return true;
	return false;
}

static void report_thread(const struct tt_analysis *analysis, const struct dumped_thread *dumped,
			  struct tt_report *report)
{
	const struct tt_process *process = tt_map_find(&analysis->processes, dumped->item.process);
	struct tt_thread_row row = { 0 };

	if (!process)
		return;
	row.pid = process->pid;
	row.tid = dumped->item.tid;
	row.silent_ns = tt_report_age(
		report, TT_MAX(process->last_hit, dumped->item.since ?: analysis->capture_start));
	row.state = state_name(dumped->item.state);
	row.name = tt_report_string(report, dumped->row.name);
	row.system_call = tt_report_string(report, dumped->row.system_call);
	row.channel = tt_report_string(report, dumped->row.channel);
	row.stack = tt_stacks_report(&analysis->stacks, dumped->item.stack, report);
	row.cut = dumped->item.cut;
	row.holder = dumped->item.holder;
	row.at_lock = dumped->item.at_lock && (row.holder || !waits_for_signal(row.stack));
	row.sync = sync_in(dump_of(analysis), row.stack);
	row.op = tt_report_string(report, tt_op_name(analysis, dumped->op));
	row.activity = activity_of(&row, dumped->item.state);
	if (*row.sync && has_running_driver(dump_of(analysis), dumped, &row))
		row.progress = TT_PROGRESS_RUNNING;
	tt_report_add(report, threads, row);
}

static bool is_past(struct tt_stack stack, const struct tt_frame *site)
{
	for (const struct tt_frame *frame = stack.frames; frame < stack.frames + stack.count;
	     frame++)
		if (!strcmp(frame->function, site->function) && !strcmp(frame->file, site->file) &&
		    frame->line >= site->line)
			return true;
	return false;
}

/* In some pools, one worker waits for input with a lock held, and the others for that lock. */
static bool waits_its_turn(const struct tt_report *report, const struct tt_thread_row *thread)
{
	const struct tt_frame *site = tt_stack_call_site(thread->stack);

	tt_vector_each(other, &report->threads)
		if (site && other->pid == thread->pid && !other->at_lock &&
		    (!thread->holder || other->tid == thread->holder) &&
		    is_past(other->stack, site))
			return true;
	return false;
}

/* There is one limit for the whole list, and one for each process, whose rows are neighbours. */
static void lower_domains(struct tt_report *report)
{
	struct tt_coverage *threads = &report->domains[TT_DOMAIN_THREADS];
	bool has_runtime = false;
	size_t of_process = 0;

	if (report->capturing)
		tt_domain_lower(threads, TT_UNAVAILABLE, TT_STILL_OPEN);
	tt_vector_each(row, &report->threads) {
		of_process = of_process && row[-1].pid == row->pid ? of_process + 1 : 1;
		if (of_process == TT_MAX_LISTED_THREADS || report->threads.count >= TT_MAX_ROWS)
			tt_domain_lower(threads, TT_PARTIAL, TT_FULL_THREADS);
	}
	/* A thread that is not listed may stand in a wait whose start was not seen. */
	report->domains[TT_DOMAIN_OPEN_WAITS] = *threads;
	tt_vector_each(process, &report->processes)
		has_runtime |= process->packs.count > 0;
	if (!has_runtime)
		tt_domain_lower(threads, TT_UNAVAILABLE, "no process has a runtime");
}

static void report_threads(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_vector_each(dumped, &dump_of(analysis)->threads)
		report_thread(analysis, dumped, report);
	tt_vector_each(thread, &report->threads)
		if (thread->at_lock && !waits_its_turn(report, thread))
			thread->activity = TT_MAX(thread->activity, TT_ACTIVITY_CONTENDING);
	lower_domains(report);
}

static void clear(struct tt_analysis *analysis)
{
	struct dump *dump = dump_of(analysis);

	tt_vector_clear(&dump->threads);
	tt_vector_clear(&dump->sync_names);
	tt_names_clear(&dump->texts);
}

const struct tt_reducer tt_thread_dump_reducer = {
	.begin_capture = clear,
	.items[TT_ITEM_THREAD_DUMP] = put_thread,
	.items[TT_ITEM_SYNC_NAME] = put_sync_name,
	.report = report_threads,
	.destroy = clear,
};
