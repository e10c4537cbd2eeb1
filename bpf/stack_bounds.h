/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds where a stack ends. A device's registers may be mapped right behind it, and reading those
 * has effects, so no copy may leave the mapping that it starts in.
 *
 * The kernel's tree of mappings is read here without its lock. bpf_find_vma() would fail whenever
 * the target maps or unmaps, cost an interrupt at each tick, and is not safe on another task.
 */
#pragma once

#include "bpf/tasks.h"

#define STACK_PAGE 4096

/* The low bits of a pointer to a node hold its type. */
#define NODE_ADDRESS(node) ((node) & ~0xffULL)
#define NODE_TYPE(node) ((node) >> 3 & 0xf)
#define MAX_TREE_HEIGHT 10

static __always_inline __u64 kernel_word(const void *address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

/* Each pivot is the last address of its slot. The last slot has none. */
__noinline __u64 slot_for(__u64 address, __u64 pivots, __u64 slots)
{
	for (int i = 0; i < 15 && pivots + i * 8 < slots; i++)
		if (kernel_word((__u64 *)pivots + i) >= address)
			return kernel_word((__u64 *)slots + i);
	return kernel_word((void *)(slots + (slots - pivots)));
}

#define SLOT_FOR(address, node, type)                                              \
	slot_for(address, NODE_ADDRESS(node) + bpf_core_field_offset(type, pivot), \
		 NODE_ADDRESS(node) + bpf_core_field_offset(type, slot))

/* A walk that a change of the tree has led astray finds only the end of the page. */
__noinline __u64 mapping_end(__u64 memory, __u64 address)
{
	struct mm_struct *mm = (void *)memory;
	struct vm_area_struct *found;
	__u64 node;

	if (!bpf_core_field_exists(mm->mm_mt))
		return -1;
	node = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
	for (int i = 0; i < MAX_TREE_HEIGHT && NODE_TYPE(node) == maple_arange_64; i++)
		node = SLOT_FOR(address, node, struct maple_arange_64);
	found = (void *)SLOT_FOR(address, node, struct maple_range_64);
	if (BPF_CORE_READ(found, vm_mm) == mm && BPF_CORE_READ(found, vm_start) <= address) {
		__u64 end = BPF_CORE_READ(found, vm_end);

		if (address < end)
			return end;
	}
	return (address | (STACK_PAGE - 1)) + 1;
}

/*
 * From @start to the end of its stack, and at most @most. glibc and musl put a thread's descriptor
 * above its stack. Of any other, such as a fibre's, only the mapping is known.
 */
static __always_inline __u64 stack_size(struct task_struct *task, __u64 start, __u64 most)
{
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	__u64 size = BPF_CORE_READ(mm, start_stack) + sizeof(long) - start;
	__u64 to_descriptor = THREAD_POINTER(task) - start;

	/* The kernel maps nothing this near to the main stack. */
	if (size <= most)
		return size;
	size = mapping_end((__u64)mm, start) - start;
	size = size < to_descriptor ? size : to_descriptor;
	return size < most ? size : most;
}
