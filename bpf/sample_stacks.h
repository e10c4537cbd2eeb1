/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Writes readings into the ring of samples, with a thread's registers, its Python frames and the
 * part of its stack that is in use. No page of the target is ever faulted in.
 */
#pragma once

#include "bpf/registers.h"

#include "bpf/sample_records.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, TT_SAMPLE_RING_SIZE);
} samples SEC(".maps");

#define PYTHON_RING samples
#include "bpf/python.h"

#define STEP_SLOT_SIZE 128

/* The reader comes by itself ten times a second. It sets this to be woken when the ring fills. */
volatile __u32 wants_waking;

struct sample_head {
	struct tt_record record;
	struct tt_reading reading;
};

struct sample {
	struct sample_head head;
	struct tt_stack_copy copy;
};

/* The kernel never nests the programs of perf events. */
struct scratch {
	struct python_walk walk;
	struct sample sample;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline __u64 ring_level(void)
{
	return bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA);
}

static __always_inline __u64 wake_flag(bool urgent)
{
	if (!wants_waking || (!urgent && ring_level() < TT_SAMPLE_RING_SIZE / 4))
		return BPF_RB_NO_WAKEUP;
	wants_waking = 0;
	return BPF_RB_FORCE_WAKEUP;
}

/* Stacks leave room for the readings of thousands of threads. */
static __always_inline bool has_room_for_stack(void)
{
	return ring_level() < TT_SAMPLE_RING_SIZE / 4 * 3;
}

/* A uprobe runs its instruction in a slot elsewhere. */
static __always_inline __u64 true_instruction(struct task_struct *task, __u64 address)
{
	struct uprobe_task *probed = task->utask;

	if (probed && address - probed->xol_vaddr < STEP_SLOT_SIZE && probed->vaddr)
		return probed->vaddr + address - probed->xol_vaddr;
	return address;
}

static __always_inline void copy_registers(struct tt_stack_copy *copy, struct task_struct *task)
{
	struct pt_regs *registers = (void *)copy->registers;

	bpf_probe_read_kernel(registers, sizeof(*registers), (void *)bpf_task_pt_regs(task));
	copy->instruction = true_instruction(task, INSTRUCTION_POINTER(registers));
	copy->stack_pointer = STACK_POINTER(registers);
	copy->frame_pointer = FRAME_POINTER(registers);
	copy->thread_pointer = THREAD_POINTER(task);
	copy->start = copy->stack_pointer - RED_ZONE;
	copy->size = stack_size(task, copy->start, TT_MAX_STACK_COPY);
	/* What lies below the stack pointer is another mapping. */
	if (copy->size <= RED_ZONE) {
		copy->start = copy->stack_pointer;
		copy->size = stack_size(task, copy->start, TT_MAX_STACK_COPY);
	}
}

/*
 * Until the kernel has looked its uprobe up, a thread that has hit one stands past the breakpoint.
 * The same byte also pads functions, and ends some instructions, where stepping back does no harm.
 */
static __always_inline void step_back_over_breakpoint(struct tt_stack_copy *copy)
{
	__u8 before = 0;

	if (SYSTEM_CALL((struct pt_regs *)copy->registers) != -1 ||
	    !(copy->instruction % FUNCTION_ALIGNMENT))
		return;
	bpf_probe_read_user(&before, 1, (void *)(copy->instruction - 1));
	copy->instruction -= before == BREAKPOINT;
}

/* A page that is not there, like the middle of a large buffer, leaves zeros. */
static __always_inline void copy_by_pages(__u8 *bytes, __u64 start, __u64 size,
					  const __u32 capacity)
{
	__u64 first = STACK_PAGE - (start & (STACK_PAGE - 1));

	barrier_var(first);
	if (first > STACK_PAGE)
		return;
	bpf_probe_read_user(bytes, first, (void *)start);
	for (__u32 at = 0; at < capacity && at + first < size; at += STACK_PAGE)
		bpf_probe_read_user(bytes + first + at, STACK_PAGE, (void *)(start + first + at));
}

static __always_inline int submit_sized(const struct sample *draft, __u64 size,
					const __u32 capacity, bool urgent)
{
	struct sample *sample =
		bpf_ringbuf_reserve(&samples, sizeof(*sample) + capacity + STACK_PAGE, 0);
	__u64 used = sizeof(*sample) - sizeof(draft->copy.python) +
		     tt_python_sample_size(draft->copy.python.count);

	if (!sample)
		return -1;
	barrier_var(used);
	if (used <= sizeof(*sample))
		bpf_probe_read_kernel(sample, used, draft);
	sample->head.record.attached = sizeof(*sample) - sizeof(struct tt_record) + size;
	copy_by_pages(sample->copy.bytes, draft->copy.start, size, capacity);
	bpf_ringbuf_submit(sample, wake_flag(urgent));
	return 0;
}

/*
 * Sends the head that @scratch holds, with the current thread's stack. Returns 0 if there was room.
 * With @urgent, the reader has to look at the process while it is still there.
 */
__noinline int submit_with_stack(struct scratch *scratch, bool in_kernel, bool urgent)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct tt_stack_copy *copy;
	__u64 size;

	if (!scratch || !has_room_for_stack())
		return -1;
	copy = &scratch->sample.copy;
	copy_registers(copy, task);
	if (in_kernel && task->utask)
		step_back_over_breakpoint(copy);
	python_sample_current(&scratch->walk, &copy->python, scratch->sample.head.record.process);

	/* The size of a reservation has to be a constant. */
	size = copy->size;
	if (size <= TT_MAX_STACK_COPY / 16)
		return submit_sized(&scratch->sample, size, TT_MAX_STACK_COPY / 16, urgent);
	if (size <= TT_MAX_STACK_COPY / 4)
		return submit_sized(&scratch->sample, size, TT_MAX_STACK_COPY / 4, urgent);
	return submit_sized(&scratch->sample, size, TT_MAX_STACK_COPY, urgent);
}
