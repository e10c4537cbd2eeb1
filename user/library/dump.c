/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "library/dump.h"

#include "analysis/core/stacks.h"
#include "session/stacks/standing.h"
#include "target/cgroup.h"
#include "target/command.h"
#include "target/find_by_name.h"
#include "target/memory/mmap_lock.h"

struct taking {
	struct tt_dump *dump;
	struct tt_stacks stacks;
	struct tt_sink sink; /* from the symboliser to the stacks */
	struct tt_warnings warnings;
	struct tt_symbolizer symbolizer;
	struct tt_standing_reader reader;
	size_t threads_left;
};

static void clear_taking(struct taking *taking)
{
	tt_standing_reader_clear(&taking->reader);
	tt_symbolizer_clear(&taking->symbolizer);
	tt_stacks_clear(&taking->stacks);
	tt_names_clear(&taking->warnings.given);
}

static int put_item(void *stacks, const struct tt_item *item)
{
	if (item->type == TT_ITEM_FRAME)
		return tt_stacks_add_frame(stacks, item->data, item->text);
	return item->type == TT_ITEM_STACK_NOTE ? tt_stacks_add_note(stacks, item->text) : 0;
}

static int add_pid(tt_pids *pids, pid_t pid, struct tt_error *error)
{
	tt_autoclose int pidfd = tt_process_open(pid, error);

	if (pid == getpid())
		return tt_fail(error, -EINVAL, "pid %d is tensortap itself", pid);
	if (pidfd < 0)
		return pidfd;
	return tt_vector_push(pids, pid) ? tt_out_of_memory(error) : 0;
}

static int add_name(tt_pids *pids, const char *name, struct tt_error *error)
{
	size_t before = pids->count;
	int result = tt_fail_if(error, tt_find_by_name(name, pids), "cannot list the processes");

	return result || pids->count > before ? result : tt_no_such_name(name, error);
}

static int add_cgroup(tt_pids *pids, const char *path, struct tt_error *error)
{
	tt_cleanup(tt_cgroup_close) struct tt_cgroup cgroup = { 0 };
	int result = tt_cgroup_open(&cgroup, path, error)
			     ?: tt_fail_if(error, tt_cgroup_list(&cgroup, pids),
					   "cannot list the cgroup");

	if (!result && tt_vector_contains(pids, 0))
		return tt_fail(error, -EPERM,
			       "the cgroup has processes outside tensortap's pid namespace; run it "
			       "on the host");
	return result;
}

static int find_targets(const struct tt_session_options *options, tt_pids *pids,
			struct tt_error *error)
{
	int result = tt_process_check_proc(error);

	for (size_t i = 0; !result && i < options->pid_count; i++)
		result = add_pid(pids, options->pids[i], error);
	for (size_t i = 0; !result && i < options->name_count; i++)
		result = add_name(pids, options->names[i], error);
	if (!result && options->cgroup)
		result = add_cgroup(pids, options->cgroup, error);
	if (result || options->flags & TT_SESSION_NO_CHILDREN)
		return result;
	return tt_fail_if(error, tt_process_add_descendants(pids), "cannot list the processes");
}

static uint32_t state_of(const struct tt_standing *standing)
{
	const struct tt_thread_place *place = &standing->place;
	unsigned char letter = standing->thread.letter;

	if (standing->running)
		return TT_STATE_RUNNING;
	if (strchr("ZX", letter))
		return TT_DUMP_EXITED;
	if (!standing->known)
		return letter == 'R' ? TT_STATE_RUNNING : TT_STATE_BLOCKED;
	if (place->preempted)
		return TT_STATE_RUNNABLE;
	if (strchr("Tt", letter))
		return TT_DUMP_STOPPED;
	if (place->for_gil)
		return TT_STATE_GIL;
	return place->merged.roles & TT_BIT(TT_ROLE_SYNC) ? TT_STATE_SYNC : TT_STATE_BLOCKED;
}

static struct tt_dumped_thread describe(struct taking *taking, const struct tt_standing *standing)
{
	bool asleep = standing->known && !standing->running && !standing->place.preempted;
	const struct tt_thread_place *place = &standing->place;
	struct tt_report *report = taking->dump->report;

	return (struct tt_dumped_thread){
		.tid = standing->tid,
		.state = state_of(standing),
		.holder = place->holder,
		.name = tt_report_string(report, standing->thread.name),
		.op = tt_report_string(report, place->merged.op),
		.system_call = tt_report_string(report, place->system_call),
		.channel = tt_report_string(report, asleep ? standing->thread.channel : ""),
		.holds_gil = place->holds_gil,
		.whole = place->merged.whole,
		.stack = tt_stacks_report(&taking->stacks, place->merged.stack, report),
	};
}

static int list_threads(struct taking *taking, pid_t pid, tt_standings *threads)
{
	tt_pids tids = { 0 };
	int result = 0;

	tt_process_list_threads(pid, &tids);
	if (tids.count > taking->threads_left)
		result = tt_frame_table_note(&taking->symbolizer.frames,
					     "too many threads; the rest are left out");
	tids.count = TT_MIN(tids.count, taking->threads_left);
	taking->threads_left -= tids.count;
	tt_vector_each(tid, &tids)
		result = result ?: tt_vector_push(threads, (struct tt_standing){ .tid = *tid });
	tt_vector_clear(&tids);
	return result;
}

/* A main thread that has exited has no memory, so the process is read through one that lives. */
static int learn(struct taking *taking, const tt_standings *threads, struct tt_python *python)
{
	struct tt_blocked_process *process = &taking->reader.process;
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };

	tt_vector_each(thread, threads) {
		if (tt_mappings_read(thread->tid, &mappings, NULL) || !mappings.count)
			continue;
		process->pid = thread->tid;
		return tt_symbolizer_learn(&taking->symbolizer, process->number, thread->tid,
					   &mappings, python);
	}
	if (tt_mmap_lock_was_stuck(process->pid))
		return tt_frame_table_note(&taking->symbolizer.frames,
					   "stacks are missing: " TT_MMAP_LOCK_STUCK);
	return 0;
}

static int read_process(struct taking *taking, struct tt_dumped_process *dumped,
			tt_standings *threads)
{
	struct tt_blocked_process *process = &taking->reader.process;
	struct tt_python python = { 0 };
	int result;

	process->number++;
	process->pid = (pid_t)dumped->pid;
	result = list_threads(taking, process->pid, threads) ?: learn(taking, threads, &python);
	if (result < 0)
		return result;
	process->python = result ? &python : NULL;
	dumped->python_minor = result ? python.layout.minor : 0;
	result = tt_standings_read(&taking->reader, threads);
	process->python = NULL;
	tt_vector_each(standing, threads)
		if (!result && standing->thread.letter)
			result = tt_vector_push(&dumped->threads, describe(taking, standing));
	return result;
}

/* One that has gone meanwhile is left out. */
static int take_process(struct taking *taking, pid_t pid)
{
	struct tt_dump *dump = taking->dump;
	struct tt_dumped_process *dumped;
	tt_standings threads = { 0 };
	char name[32];
	int result;

	tt_vector_each(known, &dump->processes)
		if (known->pid == (uint32_t)pid)
			return 0;
	dumped = tt_vector_add(&dump->processes);
	if (!dumped)
		return -ENOMEM;
	tt_process_name(pid, name, sizeof(name));
	dumped->pid = pid;
	dumped->name = tt_report_string(dump->report, name);
	result = read_process(taking, dumped, &threads);
	tt_vector_clear(&threads);
	dump->processes.count -= !dumped->threads.count;
	return result;
}

static int take_all(struct taking *taking, const tt_pids *pids, struct tt_error *error)
{
	struct tt_blocked_process *process = &taking->reader.process;
	struct tt_dump *dump = taking->dump;
	int result = 0;

	if (geteuid())
		return tt_fail(error, -EPERM, "only root can read threads; run this with sudo");
	process->with_preempted = true;
	process->inspector = tt_inspector_open();
	if (!process->inspector)
		result = tt_frame_table_note(
			&taking->symbolizer.frames,
			"sleeping threads have no Python frames, and their native stacks may end "
			"early: the kernel refuses a BPF iterator over tasks");
	tt_vector_each(pid, pids)
		result = result ?: take_process(taking, *pid);
	tt_stacks_report_notes(&taking->stacks, dump->report);
	if (!result && dump->report->out_of_memory)
		result = -ENOMEM;
	if (!result && !dump->processes.count)
		return tt_fail(error, -ESRCH, "there is no process to read: none is left");
	return tt_fail_if(error, result, "cannot read the threads");
}

int tt_dump_take(const struct tt_session_options *options, const struct tt_catalog *catalog,
		 struct tt_dump *dump, struct tt_error *error)
{
	tt_cleanup(clear_taking) struct taking taking = {
		.dump = dump,
		.sink = { put_item, &taking.stacks },
		.warnings = { .warn = options->warn, .context = options->context },
		.symbolizer = { .frames = { .sink = &taking.sink, .warnings = &taking.warnings },
				.python = { .frames = &taking.symbolizer.frames,
					    .catalog = catalog } },
		.reader.symbolizer = &taking.symbolizer,
		.threads_left = TT_MAX_DUMPED_THREADS,
	};
	tt_pids pids = { 0 };
	int result;

	dump->report = calloc(1, sizeof(*dump->report));
	if (!dump->report)
		return tt_out_of_memory(error);
	if (options->flags & TT_SESSION_PREPARE_PROCESS)
		tt_inheritance_save();
	result = find_targets(options, &pids, error) ?: take_all(&taking, &pids, error);
	tt_vector_clear(&pids);
	return result;
}
