/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads what /proc does not tell of a thread. It runs in tensortap, as that reads the iterator.
 */
#include "bpf/registers.h"

/* Before Linux 6.1 an iterator cannot be limited to one thread. */
volatile int wanted_thread;

SEC("iter/task")
int inspect(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task, *reader = current_task();
	__u32 level = BPF_CORE_READ(reader, thread_pid, level);
	struct tt_inspection found = {};

	if (!task || pid_at_level(BPF_CORE_READ(task, thread_pid), level).nr != wanted_thread)
		return 0;
	found.switches = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
	found.thread_pointer = THREAD_POINTER(task);
	/* Its width varies, and a kernel for one CPU has none. */
	if (bpf_core_field_exists(task->on_cpu))
		found.on_cpu = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
	read_user_registers(task, &found.registers);
	found.stack_size = stack_size(task, found.registers.stack_pointer, TT_INSPECTED_STACK);
	bpf_seq_write(context->meta->seq, &found, sizeof(found));
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
