/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A program that writes `model.__call__(x)`, as transformers does for each token, passes no probe.
 * Its first inner call finds it on the Python stack, and is preceded by a record in its name. From
 * then on each hit between the inner calls looks for its frame, and the first to miss it says so.
 *
 * A call that began before the window looks the same. The analysis tells the two apart.
 */
#pragma once

#include "bpf/python_call.h"

#define CALLER_SLOTS 4096

/* Probes cannot go out and come back in less time, so no exit can have been missed. */
#define UNBROKEN_NS 2000000

/* Threads that share a slot take it from each other, and the analysis notices. */
struct python_caller {
	__u64 thread;	  /* with its process */
	__u64 open_frame; /* of its outermost call that was probed, while that lasts; else 0 */
	__u64 seen;	  /* its last hit; 0 after a break, which puts that frame in doubt */
	__u64 root_code;  /* that the implied call runs, while there is one; else 0 */
	__u64 state;	  /* CPython's, since the thread may be without the GIL */
};

static struct python_caller python_callers[CALLER_SLOTS];
static bool has_python_callers;

static long find_root_frame(__u32 index, struct python_search *search)
{
	(void)index;
	if (is_wanted_frame(search))
		search->answer = search->next;
	search->next = word_at(search->next + search->layout->frame_caller);
	return !search->next;
}

/* Clears the answer if it is the code of a frame. */
static long find_root_code(__u32 index, struct python_search *search)
{
	(void)index;
	if (code_of(search->layout, search->next) == search->answer)
		search->answer = 0;
	search->next = word_at(search->next + search->layout->frame_caller);
	return !search->next || !search->answer;
}

static __always_inline struct python_caller *caller_of(const struct tt_record *hit)
{
	return &python_callers[hit->thread % CALLER_SLOTS];
}

__noinline int has_left_root(const struct tt_record *hit)
{
	struct python_search search = {};
	const struct tt_python *python;

	if (!hit)
		return false;
	search.answer = hit->process;
	python = bpf_map_lookup_elem(&pythons, &search.answer);
	if (!python)
		return true;
	search.layout = &python->layout;
	search.next = innermost_frame(search.layout, caller_of(hit)->state);
	search.answer = caller_of(hit)->root_code;
	bpf_loop(MAX_CALLER_FRAMES, find_root_code, &search, 0);
	return search.answer != 0;
}

/* Returns where the name of the class of the outermost call is, or 0. */
__noinline __u64 take_root(const struct tt_record *hit, const struct tt_fetch *wanted)
{
	struct python_search search = { .wanted = wanted };
	const struct tt_python_layout *layout;
	const struct tt_python *python;
	__u64 object;

	if (!hit || !wanted)
		return 0;
	search.next = hit->process;
	python = bpf_map_lookup_elem(&pythons, &search.next);
	if (!python)
		return 0;
	layout = search.layout = &python->layout;
	caller_of(hit)->state = running_state(python);
	search.next = innermost_frame(layout, caller_of(hit)->state);
	bpf_loop(MAX_CALLER_FRAMES, find_root_frame, &search, 0);
	if (!search.answer)
		return 0;
	caller_of(hit)->root_code = code_of(layout, search.answer);
	/* The locals follow a frame's last member, and `self` is the first. */
	object = word_at(search.answer +
			 (layout->frame_owner ? (layout->frame_owner + 8) & ~7 : 352));
	return word_at(word_at((object & ~REFERENCE_TAGS) + OBJECT_TYPE) + TYPE_NAME) ?: 1;
}

/* It is like the record of @hit, with no value but that of @slot. */
__noinline int submit_implied(const struct tt_record *hit, __u64 slot, __u64 name)
{
	struct tt_record *record;
	__u64 count;
	long size;

	if (!hit)
		return 0;
	count = hit->count;
	barrier_var(count);
	barrier_var(slot);
	if (count > TT_MAX_VALUES || slot >= TT_MAX_VALUES)
		return 0;
	record = bpf_ringbuf_reserve(
		&records, sizeof(*record) + TT_MAX_VALUES * sizeof(__u64) + TT_SHORT_ATTACHMENT, 0);
	if (!record) {
		__sync_fetch_and_add(&lost_records, 1);
		return 0;
	}
	*record = *hit;
	__builtin_memset(record->values, 0, TT_MAX_VALUES * sizeof(__u64));
	record->values[slot] = TT_CALL_IMPLIED;
	record->unreadable = ((1 << count) - 1) & ~(1 << slot);
	size = bpf_probe_read_user_str(record->values + count, TT_SHORT_ATTACHMENT, (void *)name);
	record->attached = size > 0 ? size - 1 : 0;
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

/* Sees every hit. @verdict is its enum tt_python_call. Returns whether to seek an implied call. */
__noinline int pass_python_caller(struct tt_record *hit, __u64 verdict)
{
	struct python_caller *caller;
	__u64 thread;

	if (!hit)
		return false;
	caller = caller_of(hit);
	thread = (__u64)hit->process << 32 | hit->thread;
	if (caller->thread != thread) {
		if (verdict < TT_CALL_INNER)
			return false;
		*caller = (struct python_caller){ .thread = thread };
		has_python_callers = true;
	}
	if (hit->frame < caller->open_frame && verdict != TT_CALL_OUTERMOST) {
		caller->seen = hit->time - caller->seen < UNBROKEN_NS ? hit->time : 0;
		return false;
	}
	caller->seen = hit->time;
	caller->open_frame = verdict >= TT_CALL_INNER ? hit->frame : 0;
	return caller->root_code ? verdict != TT_CALL_INNER : verdict == TT_CALL_INNER;
}

/* Spares most inner calls the walk of the Python stack. */
static __always_inline bool is_surely_inner(const struct tt_record *hit)
{
	const struct python_caller *caller = caller_of(hit);

	return caller->thread == ((__u64)hit->process << 32 | hit->thread) &&
	       hit->frame < caller->open_frame && hit->time - caller->seen < UNBROKEN_NS;
}

/* @values are those of @hit. It completes the one that python_call() gave. */
static __always_inline void follow_python_calls(struct tt_record *hit, __u64 *values,
						const struct tt_recipe *recipe)
{
	__u64 slot = recipe->python_call - 1, name;

	barrier_var(slot);
	if (slot < TT_MAX_VALUES && values[slot] == TT_CALL_UNPLACED)
		values[slot] = is_surely_inner(hit)
				       ? TT_CALL_INNER
				       : place_python_call(hit->process, &recipe->fetches[slot]);
	if (!pass_python_caller(hit, slot < TT_MAX_VALUES ? values[slot] : 0))
		return;
	if (caller_of(hit)->root_code) {
		if (has_left_root(hit)) {
			caller_of(hit)->root_code = 0;
			hit->unreadable |= TT_LEFT_IMPLIED;
		}
		return;
	}
	slot = recipe->python_call - 1;
	barrier_var(slot);
	name = slot < TT_MAX_VALUES ? take_root(hit, &recipe->fetches[slot]) : 0;
	if (name)
		submit_implied(hit, recipe->python_call - 1, name);
}
