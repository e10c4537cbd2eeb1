/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells of forks, execs and exits. These tracepoints are the host's, but rare, and need no tracefs.
 */
#pragma once

#include "bpf/cgroups.h"
#include "bpf/native_key.h"
#include "bpf/notices.h"

/* Run once by tensortap itself, to learn which namespace that is. */
SEC("raw_tp")
int identify_tracer(void)
{
	struct task_struct *task = current_task();

	own_tgid = BPF_CORE_READ(task, tgid);
	own_signal = (__u64)BPF_CORE_READ(task, signal);
	learn_own_namespace();
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *parent = (void *)context->args[0], *child = (void *)context->args[1];
	__u32 pid, no_number = 0, flags = 0;

	if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid))
		return 0;
	pid = local_pid(parent);
	if (!bpf_map_lookup_elem(&watched, &pid)) {
		notify_if_born_inside(parent, child);
		return 0;
	}

	/* It is watched from here on, as it may exec or fork before the session hears of it. */
	pid = local_id(child);
	if (bpf_map_update_elem(&watched, &pid, &no_number, BPF_ANY))
		flags |= TT_NOTICE_UNWATCHED;
	if (BPF_CORE_READ(child, mm) == BPF_CORE_READ(parent, mm))
		flags |= TT_NOTICE_BORROWED_MEMORY;
	notify(TT_NOTICE_FORK, pid, flags);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)context->args[0];
	bool from_thread = (int)context->args[1] != BPF_CORE_READ(task, pid);
	__u32 pid = local_pid(task);
	__u32 *process = bpf_map_lookup_elem(&watched, &pid);

	if (!process)
		return 0;
	begin_epoch(*process);
	notify_change(TT_NOTICE_EXEC, *process, from_thread ? TT_NOTICE_NEW_LEADER : 0);
	return 0;
}

/* As opposed to going with all the others, in an exit or an exec. */
static __always_inline bool leaves_alone(struct task_struct *task)
{
	struct signal_struct *signal = BPF_CORE_READ(task, signal);

	if (BPF_CORE_READ(signal, flags) & SIGNAL_GROUP_EXIT)
		return false;
	if (bpf_core_field_exists(signal->group_exec_task))
		return !BPF_CORE_READ(signal, group_exec_task);
	return !BPF_CORE_READ(signal, group_exit_task);
}

/* It passes a closed window: a report tells of each exit that the session has seen. */
static __always_inline void record_exit(struct task_struct *task, __u32 process)
{
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	struct tt_record record = { .kind = TT_RECORD_EXIT };

	if (!process)
		return;
	if (BPF_CORE_READ(signal, flags) & SIGNAL_GROUP_EXIT)
		record.site = BPF_CORE_READ(signal, group_exit_code);
	else
		record.site = BPF_CORE_READ(task, exit_code);
	stamp(&record, process);
	submit(&record, sizeof(record));
}

SEC("raw_tp/sched_process_exit")
int on_process_exit(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)context->args[0];
	bool last = !BPF_CORE_READ(task, signal, live.counter);
	__u32 pid, *process;

	if (!last && BPF_CORE_READ(task, pid) != BPF_CORE_READ(task, tgid))
		return 0;
	pid = local_pid(task);
	process = bpf_map_lookup_elem(&watched, &pid);
	if (!process)
		return 0;
	if (last) {
		record_exit(task, *process);
		/* A pid is forgotten before it can be given to another process. */
		bpf_map_delete_elem(&watched, &pid);
	} else if (leaves_alone(task)) {
		notify_change(TT_NOTICE_LEADER_EXIT, *process, 0);
	}
	return 0;
}
