/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells whether a Python object that is being called is of some class, and whether another such
 * call is under way. The thread holds the GIL, so nothing moves meanwhile. No answer is kept for a
 * later hit: a class may be freed, and a window may open in the middle of a call.
 */
#pragma once

#include "bpf/stacks.h"

/* What is the same in all versions. */
#define TYPE_NAME 24
#define TYPE_FLAGS 168
#define TYPE_DICTIONARY 264
#define TYPE_MRO 344
#define HEAP_TYPE (1 << 9)
#define DICTIONARY_KEYS 32

#define MAX_BASES 64
#define MAX_CALLER_FRAMES 256

static __always_inline __u64 word_at(__u64 address)
{
	return peek(NULL, address);
}

/* 0 if the C string cannot be read. */
__noinline __u32 hash_text_at(__u64 address)
{
	long size = TT_NAME_PIECE + 1;
	__u32 hash = 0;

	for (int i = 0; i < TT_NAME_PIECES && size > TT_NAME_PIECE; i++) {
		union tt_name_piece piece = {};

		size = bpf_probe_read_user_str(piece.text, sizeof(piece),
					       (char *)address + i * TT_NAME_PIECE);
		hash = tt_name_hash(hash, &piece);
	}
	return size < 0 ? 0 : hash;
}

/* The first thing that a class statement defines is __module__. */
static __always_inline __u64 module_of(const struct tt_python_layout *layout, __u64 type)
{
	__u64 keys = word_at(word_at(type + TYPE_DICTIONARY) + DICTIONARY_KEYS);
	__u64 size = word_at(keys + 8);

	if (layout->minor == 10)
		return word_at(keys + 40 + size * (size < 256 ? 1 : size < 65536 ? 2 : 4) + 16);
	return word_at(keys + 32 + (1ULL << (size >> 8 & 63)) + ((size >> 16 & 0xff) ? 8 : 16));
}

struct python_search {
	const struct tt_python_layout *layout;
	const struct tt_fetch *wanted;
	__u64 next; /* the address of an item of the MRO, or of a frame */
	__u64 answer;
};

/* A framework's base class stands near the end of an MRO, so this goes backwards. */
static long look_at_base(__u32 index, struct python_search *search)
{
	__u64 type = word_at(search->next - index * sizeof(type));
	__u32 name = hash_text_at(word_at(type + TYPE_NAME)), module;

	/* The name of a built-in type may lie on a page that a forked child has yet to touch. */
	if (!name && (word_at(type + TYPE_FLAGS) ?: HEAP_TYPE) & HEAP_TYPE)
		search->answer = TT_CALL_UNREADABLE;
	if (name != (__u32)search->wanted->offsets[TT_WANTED_CLASS])
		return 0;
	module = hash_text_at(module_of(search->layout, type) + search->layout->ascii_text);
	if (!module)
		search->answer = TT_CALL_UNREADABLE;
	if (module != (__u32)search->wanted->offsets[TT_WANTED_MODULE])
		return 0;
	search->answer = TT_CALL_UNPLACED;
	return 1;
}

static __always_inline __u64 code_of(const struct tt_python_layout *layout, __u64 frame)
{
	return word_at(frame + layout->frame_code) & ~REFERENCE_TAGS;
}

static __always_inline bool is_wanted_frame(const struct python_search *search)
{
	const struct tt_python_layout *layout = search->layout;
	__u32 name = hash_text_at(word_at(code_of(layout, search->next) + layout->code_name) +
				  layout->ascii_text);

	for (int i = TT_WANTED_CALLERS; name && i < TT_MAX_LOADS; i++)
		if (name == (__u32)search->wanted->offsets[i])
			return true;
	return false;
}

static long look_at_frame(__u32 index, struct python_search *search)
{
	(void)index;
	if (is_wanted_frame(search)) {
		search->answer = TT_CALL_INNER;
		return 1;
	}
	if (python_read(NULL, &search->next, sizeof(search->next),
			search->next + search->layout->frame_caller))
		search->answer = TT_CALL_UNPLACED;
	return !search->next;
}

static __always_inline __u64 innermost_frame(const struct tt_python_layout *layout, __u64 state)
{
	if (cframe_has_frame(layout))
		return word_at(word_at(state + layout->thread_cframe) + layout->cframe_frame);
	return word_at(state + layout->thread_frame);
}

/* The state of the thread that holds the GIL, if that is this one; else 0. */
static __always_inline __u64 running_state(const struct tt_python *python)
{
	const struct tt_python_layout *layout = &python->layout;
	__u64 gil = python->runtime + layout->runtime_gil, state;

	if (!layout->runtime_gil)
		gil = word_at(word_at(python->runtime + layout->first_interpreter + 8) +
			      layout->interpreter_gil);
	state = word_at(gil + GIL_HOLDER);
	return word_at(state + layout->thread_id) == THREAD_POINTER(current_task()) ? state : 0;
}

/* Returns an enum tt_python_call. */
static __always_inline __u64 judge_python_call(__u32 process, __u64 object,
					       const struct tt_fetch *wanted)
{
	const struct tt_python *python = bpf_map_lookup_elem(&pythons, &process);
	struct python_search search = { .wanted = wanted };
	const struct tt_python_layout *layout;
	__u64 mro, count, state;

	if (!python)
		return TT_CALL_UNREADABLE;
	layout = search.layout = &python->layout;
	mro = word_at(word_at(object + OBJECT_TYPE) + TYPE_MRO);
	count = word_at(mro + OBJECT_LENGTH);
	if (!count)
		return TT_CALL_UNREADABLE;
	/* The last is always `object`. From 3.14 a tuple has its hash before its items. */
	search.next = mro + (layout->minor >= 14 ? 32 : 24) + (count - 2) * sizeof(mro);
	search.answer = count > MAX_BASES ? TT_CALL_UNREADABLE : TT_CALL_OF_OTHER;
	bpf_loop(count > MAX_BASES ? MAX_BASES : count - 1, look_at_base, &search, 0);
	state = search.answer == TT_CALL_UNPLACED ? running_state(python) : 0;
	if (!state)
		return search.answer;
	search.next = innermost_frame(layout, state);
	search.answer = TT_CALL_OUTERMOST;
	if (search.next)
		bpf_loop(MAX_CALLER_FRAMES, look_at_frame, &search, 0);
	return search.answer;
}

__noinline __u64 python_call(__u32 process, __u64 object, const struct tt_fetch *wanted)
{
	return wanted ? judge_python_call(process, object, wanted) : 0;
}
