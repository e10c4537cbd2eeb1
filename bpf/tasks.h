/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the pids and the files of tasks, for all the BPF programs. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct upid pid_at_level(struct pid *pid, __u32 level)
{
	struct upid number = {};
	void *numbers = __builtin_preserve_access_index(&pid->numbers);

	bpf_probe_read_kernel(&number, sizeof(number), numbers + level * sizeof(number));
	return number;
}

/* That of a descriptor of the current task. */
static __always_inline struct inode *inode_of(__u64 descriptor)
{
	struct file **files = BPF_CORE_READ(current_task(), files, fdt, fd), *file = NULL;

	bpf_probe_read_kernel(&file, sizeof(void *), files + descriptor);
	return BPF_CORE_READ(file, f_inode);
}
