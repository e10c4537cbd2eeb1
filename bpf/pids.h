/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Numbers tasks as tensortap's own system calls do, in whatever pid namespace it runs. */
#pragma once

#include "bpf/tasks.h"

__u64 own_namespace;
__u32 own_level;

/* The current task must be tensortap. */
static __always_inline void learn_own_namespace(void)
{
	struct task_struct *task = current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	own_level = BPF_CORE_READ(pid, level);
	own_namespace = (__u64)pid_at_level(pid, own_level).ns;
}

/* A task's id as tensortap sees it, or 0 for a task outside its namespace. */
static __always_inline __u32 local_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid number;

	if (BPF_CORE_READ(pid, level) < own_level)
		return 0;
	number = pid_at_level(pid, own_level);
	return (__u64)number.ns == own_namespace ? number.nr : 0;
}

static __always_inline __u32 local_pid(struct task_struct *task)
{
	return local_id(BPF_CORE_READ(task, group_leader));
}
