/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Walks the current thread's CPython frames, which stand still while it is in a probe. A code
 * object is copied on the spot, since it or its process may be gone when the ring is read.
 */
#pragma once

#include "bpf/state.h"

#define WALK_FUNCTION __noinline
#include "bpf/python_walk.h"

/* By process number. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TT_MAX_PROCESSES);
	__type(key, __u32);
	__type(value, struct tt_python);
} pythons SEC(".maps");

/* The keys of the code objects that have been copied. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, __u8);
} python_codes SEC(".maps");

#pragma clang diagnostic ignored "-Wgnu-variable-sized-type-not-at-end"
struct python_stack {
	struct tt_record record;
	struct tt_python_frame frames[TT_MAX_PYTHON_FRAMES];
	struct python_walk walk; /* too large for the stack, and a probe may be preempted */
};

struct python_code {
	struct tt_record record;
	struct tt_python_code code;
};

static __always_inline long python_read(const struct python_walk *walk, void *into, __u64 size,
					__u64 address)
{
	(void)walk;
	return bpf_probe_read_user(into, size, (void *)address);
}

static __always_inline int submit_code(const struct python_walk *walk, __u64 size,
				       const __u32 capacity)
{
	struct python_code *copy = bpf_ringbuf_reserve(&records, sizeof(*copy) + capacity, 0);

	if (!copy)
		return -1;
	copy->record =
		(struct tt_record){ .kind = TT_RECORD_PYTHON_CODE, .attached = sizeof(copy->code) };
	copy->record.attached += copy_code(walk, &copy->code, size, capacity);
	bpf_ringbuf_submit(copy, BPF_RB_NO_WAKEUP);
	return 0;
}

/* The key is entered last, so whoever finds it writes its hit behind the copy. */
__noinline int python_copy_code(struct python_walk *walk)
{
	__u64 key, size;
	__u8 nothing = 0;

	if (!walk || !walk->found.code)
		return 0;
	key = walk->found.code;
	if (bpf_map_lookup_elem(&python_codes, &key))
		return 0;
	size = peek(walk, walk->lines + OBJECT_LENGTH);
	if (!(size <= TT_SHORT_LINE_TABLE ? submit_code(walk, size, TT_SHORT_LINE_TABLE)
					  : submit_code(walk, size, TT_LONG_LINE_TABLE)))
		bpf_map_update_elem(&python_codes, &key, &nothing, BPF_ANY);
	return 0;
}

/* Returns whether there was any frame. */
__noinline int submit_python_stack(const struct tt_record *header)
{
	const struct tt_python *python;
	struct python_stack *stack;
	struct python_walk *walk;
	__u32 process, size;

	if (!header)
		return 0;
	process = header->process;
	python = bpf_map_lookup_elem(&pythons, &process);
	stack = python ? bpf_ringbuf_reserve(&records, sizeof(*stack), 0) : NULL;
	if (!stack)
		return 0;
	stack->record = *header;
	stack->record.kind = TT_RECORD_PYTHON_STACK;
	stack->record.count = stack->record.attached = 0;
	walk = &stack->walk;
	begin_walk(walk, python, THREAD_POINTER(current_task()));
	for (int i = 0; i < TT_MAX_PYTHON_FRAMES && python_step(walk); i++) {
		python_copy_code(walk);
		stack->frames[i] = walk->found;
		stack->record.attached += sizeof(walk->found);
	}
	size = stack->record.attached;
	bpf_ringbuf_submit(stack, BPF_RB_NO_WAKEUP);
	return size != 0;
}
