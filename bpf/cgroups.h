/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells of processes that enter the traced cgroup. Those that its members fork are plain children.
 */
#pragma once

#include "bpf/notices.h"

#define MAX_CGROUP_DEPTH 64

/* The id of a cgroup of version 2, or 0. */
volatile __u64 watched_cgroup;

static __always_inline bool is_watched_cgroup(struct cgroup *cgroup)
{
	if (BPF_CORE_READ(cgroup, root, hierarchy_id))
		return false;
	for (int i = 0; cgroup && i < MAX_CGROUP_DEPTH; i++) {
		if (BPF_CORE_READ(cgroup, kn, id) == watched_cgroup)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

static __always_inline void notify_join(struct task_struct *task)
{
	__u32 pid = local_pid(task), no_number = 0;

	if (!pid || bpf_map_lookup_elem(&watched, &pid))
		return;
	bpf_map_update_elem(&watched, &pid, &no_number, BPF_ANY);
	notify(TT_NOTICE_JOIN, pid, 0);
}

/* With CLONE_INTO_CGROUP, a child is born inside and its parent stays outside. */
static __always_inline void notify_if_born_inside(struct task_struct *parent,
						  struct task_struct *child)
{
	if (watched_cgroup && is_watched_cgroup(BPF_CORE_READ(child, cgroups, dfl_cgrp)) &&
	    !is_watched_cgroup(BPF_CORE_READ(parent, cgroups, dfl_cgrp)))
		notify_join(child);
}

SEC("raw_tp/cgroup_attach_task")
int on_cgroup_attach(struct bpf_raw_tracepoint_args *context)
{
	if (watched_cgroup && is_watched_cgroup((void *)context->args[0]))
		notify_join((void *)context->args[2]);
	return 0;
}
