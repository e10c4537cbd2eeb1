/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells which site was hit, and by which process. */
#pragma once

#include "bpf/state.h"

/*
 * All sites of a tracefs event share one attachment, so each has its cookie as the constant that
 * is its only argument. While a handler runs, the thread's uprobe state points to its site.
 */
static __always_inline __u64 tracefs_cookie(struct task_struct *task)
{
	struct uprobe_dispatch_data *dispatch = (void *)BPF_CORE_READ(task, utask, vaddr);

	return BPF_CORE_READ(dispatch, tu, tp.args[0].code, immediate);
}

/*
 * False for a hit that is not the linked process's own. A tracefs event goes by address space, as
 * early uprobe_multi links do, and so also fires in a vfork child.
 */
static __always_inline bool read_cookie(struct pt_regs *registers, __u64 *cookie)
{
	__u32 pid = own_level ? local_pid(current_task()) : bpf_get_current_pid_tgid() >> 32;
	__u32 *process = bpf_map_lookup_elem(&watched, &pid);
	struct task_struct *task;

	if (!process || !*process)
		return false;
	if (!with_tracefs) {
		*cookie = bpf_get_attach_cookie(registers);
		return TT_COOKIE_PROCESS(*cookie) == *process;
	}
	task = current_task();
	*cookie = tracefs_cookie(task) | TT_COOKIE(*process, 0, 0);
	return !BPF_CORE_READ(task, vfork_done);
}
