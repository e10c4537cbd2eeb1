/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Hashes the current thread's Python frames. Most of a frame's cost is in telling its code object
 * from an earlier one at the same address. That is spared for a frame which the thread's last walk,
 * a moment ago, found at the same place with that address. To compile other code takes allocations,
 * and so walks in between.
 */
#pragma once

#include "bpf/stack_walker.h"

#define MOMENT_NS 200000

/* Goes up one frame. Returns whether there was one that could be read. */
__noinline int hash_python_frame(struct walker *walker)
{
	const struct tt_python_layout *layout;
	__u64 address, code, instruction, depth;
	struct python_walk *walk;
	struct seen_frame *seen;

	if (!walker || !walker->python.frame)
		return 0;
	walk = &walker->python;
	layout = &walk->python.layout;
	address = walk->frame;
	seen = &walker->seen[(address / SEEN_GRAIN + (mix(0, address >> 16) >> 40)) % SEEN_FRAMES];
	instruction = window_word(walker, address + layout->frame_instruction);
	code = window_word(walker, address + layout->frame_code);
	if (seen->walk + 1 == walker->walks && seen->address == address && seen->code == code) {
		walk->frame = window_word(walker, address + layout->frame_caller);
		walk->found.entry = entry_of(walk, address, !seen->key);
	} else if (python_step(walk)) {
		*seen = (struct seen_frame){ 0, address, code, walk->found.code };
	} else {
		return 0;
	}
	seen->walk = walker->walks;
	depth = walker->depth++;
	barrier_var(depth);
	if (depth < TT_MAX_PYTHON_FRAMES)
		walker->frames.frames[depth] = (struct tt_python_frame){
			seen->key, seen->key ? instruction_in(layout, instruction, code) : 0
		};
	walker->entry = walker->entry ?: walk->found.entry;
	walker->key = mix(mix(walker->key, seen->key), seen->key ? instruction : 0);
	return 1;
}

/* With one interpreter, a thread has one state. */
static __always_inline void find_frames(struct walker *walker, const struct tt_python *python,
					bool goes_on)
{
	struct python_walk *walk = &walker->python;
	__u64 newest = peek(walk, python->runtime + python->layout.first_interpreter);

	if (goes_on && newest == walker->sole_interpreter && walk->state &&
	    python_take_state(walk, walk->state) && walk->frame)
		return;
	walker->sole_interpreter =
		peek(walk, newest + python->layout.next_interpreter) ? 0 : newest;
	begin_walk(walk, python, THREAD_POINTER(current_task()));
}

/* Leaves the key in @walker; 0 if there is no frame. */
static __always_inline void hash_python_stack(struct walker *walker, const struct tt_record *hit)
{
	const struct tt_python *python;
	__u32 process;
	__u64 thread;
	bool goes_on;

	walker->key = walker->entry = walker->depth = 0;
	process = hit->process;
	python = bpf_map_lookup_elem(&pythons, &process);
	if (!python)
		return;
	thread = python->salt + hit->thread;
	goes_on = walker->thread == thread && hit->time - walker->time < MOMENT_NS;
	walker->walks += goes_on ? 1 : 2;
	walker->thread = thread;
	walker->time = hit->time;
	find_frames(walker, python, goes_on);
	for (int i = 0; i < TT_MAX_PYTHON_FRAMES && hash_python_frame(walker); i++)
		;
}

/* How many of the innermost frames must be walked again, for all code objects to be copied. */
__noinline int count_uncopied(struct walker *walker)
{
	for (int i = TT_MAX_PYTHON_FRAMES; walker && i--;) {
		__u64 key = walker->frames.frames[i].code;

		if ((__u64)i < walker->depth && key && !bpf_map_lookup_elem(&python_codes, &key))
			return i + 1;
	}
	return 0;
}

/* The copies of its code objects go first. Returns whether it found room. */
static __always_inline bool submit_python_key(struct walker *walker)
{
	int uncopied = count_uncopied(walker);
	struct python_frames *stack;
	struct python_walk *walk;
	__u64 size;

	stack = &walker->frames;
	walk = &walker->python;
	stack->record = (struct tt_record){ .frame = walker->key,
					    .kind = TT_RECORD_PYTHON_KEY,
					    .attached = walker->depth * sizeof(*stack->frames) };
	if (uncopied)
		begin_walk(walk, &walk->python, walk->thread_id);
	for (int i = 0; i < TT_MAX_PYTHON_FRAMES && i < uncopied && python_step(walk); i++)
		python_copy_code(walk);
	size = sizeof(stack->record) + stack->record.attached;
	barrier_var(size);
	return size <= sizeof(*stack) &&
	       !bpf_ringbuf_output(&records, stack, size, BPF_RB_NO_WAKEUP);
}
