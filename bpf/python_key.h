/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Hashes the current thread's Python frames. Most of a frame's cost is in telling its code object
 * from an earlier one at the same address, so that is spared for a caller that still stands where
 * the thread's last walk found it, a moment ago. Compiling allocates, and so is a walk in between.
 */
#pragma once

#include "bpf/stack_walker.h"

#define MOMENT_NS 200000

/* Goes up one frame. Returns whether there was one that could be read. */
__noinline int hash_python_frame(struct walker *walker, int innermost)
{
	const struct tt_python_layout *layout;
	__u64 address, code, instruction;
	struct python_walk *walk;
	struct seen_frame *seen;

	if (!walker || !walker->python.frame)
		return 0;
	walk = &walker->python;
	layout = &walk->python.layout;
	address = walk->frame;
	seen = &walker->seen[(mix(0, address) >> 40) % SEEN_FRAMES];
	instruction = window_word(walker, address + layout->frame_instruction);
	code = window_word(walker, address + layout->frame_code);
	if (!innermost && seen->walk + 1 == walker->walks && seen->address == address &&
	    seen->code == code && seen->instruction == instruction) {
		walk->frame = window_word(walker, address + layout->frame_caller);
		walk->found.entry = 0;
		if (!walker->entry)
			note_entry(walk, address, !seen->key);
	} else if (python_step(walk)) {
		*seen = (struct seen_frame){ 0, address, code, instruction };
		if (walk->found.code)
			seen->key = mix(walk->found.code, walk->found.instruction);
	} else {
		return 0;
	}
	seen->walk = walker->walks;
	walker->entry = walker->entry ?: walk->found.entry;
	walker->key = mix(walker->key, seen->key);
	return 1;
}

/* Leaves the key in @walker; 0 if there is no frame. */
__noinline int hash_python_stack(struct walker *walker, const struct tt_record *hit)
{
	const struct tt_python *python;
	__u32 process;
	__u64 thread;

	if (!walker || !hit)
		return 0;
	walker->key = walker->entry = 0;
	process = hit->process;
	python = bpf_map_lookup_elem(&pythons, &process);
	if (!python)
		return 0;
	thread = python->salt + hit->thread;
	walker->walks += walker->thread == thread && hit->time - walker->time < MOMENT_NS ? 1 : 2;
	walker->thread = thread;
	walker->time = hit->time;
	begin_walk(&walker->python, python, THREAD_POINTER(current_task()));
	for (int i = 0; i < TT_MAX_PYTHON_FRAMES && hash_python_frame(walker, !i); i++)
		;
	return 0;
}
