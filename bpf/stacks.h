/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Puts stacks into the ring as records of their own, just before the hit that they belong to. One
 * that finds no room is not a lost event: its hit merely has no stack.
 */
#pragma once

#include "bpf/native.h"
#include "bpf/state.h"

#define PYTHON_RING records
#include "bpf/python.h"

struct python_stack {
	struct tt_record record;
	struct tt_python_frame frames[TT_MAX_PYTHON_FRAMES];
	struct python_walk walk; /* too large for the stack, and a probe may be preempted */
};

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

static __always_inline void submit_stacks(struct pt_regs *registers, const struct tt_recipe *recipe,
					  const struct tt_record *hit)
{
	bool has_python = recipe->stack && ring_is_below(6) && submit_python_stack(hit);

	submit_native_stack(registers, recipe, hit, has_python);
}
