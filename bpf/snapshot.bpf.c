/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Copies the stack of a running thread once, at the first tick of a timer on it. The sampler could
 * do that too, but a dump has no time to load it and needs none of its bookkeeping.
 */
#include "bpf/registers.h"

#include "bpf/snapshot_records.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, TT_SNAPSHOT_RING_SIZE);
} snapshots SEC(".maps");

#define PYTHON_RING snapshots
#include "bpf/python.h"

/* The cookies of the timers that have yet to tick. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TT_MAX_SNAPSHOTS);
	__type(key, __u64);
	__type(value, __u8);
} wanted SEC(".maps");

struct room {
	struct python_walk walk;
	struct tt_python_sample python;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct room);
} rooms SEC(".maps");

struct snapshot {
	struct tt_record record;
	struct tt_thread_snapshot thread;
};

/* The cookie has the number of the process in its upper half, and the thread in the lower. */
SEC("perf_event")
int take_snapshot(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 cookie = bpf_get_attach_cookie(context), size;
	struct tt_thread_snapshot *thread;
	struct snapshot *snapshot;
	struct room *room;
	__u32 zero = 0;

	room = bpf_map_lookup_elem(&rooms, &zero);
	if (!room || !bpf_map_lookup_elem(&wanted, &cookie))
		return 0;
	/* First, so that the copies of code objects come ahead of the snapshot. */
	python_sample_current(&room->walk, &room->python, cookie >> 32);
	snapshot = bpf_ringbuf_reserve(&snapshots, sizeof(*snapshot), 0);
	if (!snapshot)
		return 0;
	bpf_map_delete_elem(&wanted, &cookie);
	snapshot->record = (struct tt_record){ .kind = TT_RECORD_NATIVE_STACK,
					       .process = cookie >> 32,
					       .thread = cookie };
	thread = &snapshot->thread;
	read_user_registers(task, &thread->registers);
	bpf_probe_read_kernel(&thread->python, sizeof(thread->python), &room->python);
	thread->start = thread->registers.stack_pointer & ~(__u64)(TT_SNAPSHOT_PAGE - 1);
	thread->size = 0;
	size = stack_size(task, thread->start, sizeof(thread->bytes));
	/* A page that was never touched reads as zeros. Linux 6.1 refuses this as a loop. */
#pragma unroll
	for (int i = 0; i < TT_SNAPSHOT_PAGES && (__u64)i * TT_SNAPSHOT_PAGE < size; i++)
		if (!bpf_probe_read_user(thread->bytes[i], TT_SNAPSHOT_PAGE,
					 (void *)thread->start + i * TT_SNAPSHOT_PAGE))
			thread->size = (i + 1) * TT_SNAPSHOT_PAGE;
	bpf_ringbuf_submit(snapshot, BPF_RB_FORCE_WAKEUP);
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
