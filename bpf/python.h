/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Walks the current thread's CPython frames, which stand still while BPF runs on it. A code object
 * is copied on the spot, since it or its process may be gone when the ring is read. Whoever
 * includes this defines PYTHON_RING, the ring that takes the copies.
 */
#pragma once

#include "bpf/tasks.h"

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
	struct python_code *copy = bpf_ringbuf_reserve(&PYTHON_RING, sizeof(*copy) + capacity, 0);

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

/* Fills @sample for the current thread, of process number @process. @walk is only room to work. */
__noinline int python_sample_current(struct python_walk *walk, struct tt_python_sample *sample,
				     __u32 process)
{
	const struct tt_python *python = bpf_map_lookup_elem(&pythons, &process);

	if (!walk || !sample)
		return 0;
	sample->gil = sample->turn = sample->flags = sample->count = 0;
	if (!python)
		return 0;
	begin_walk(walk, python, THREAD_POINTER(current_task()));
	return python_sample(walk, sample);
}
