/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells whether a Python object that is being called is of some class, and whether another such
 * call is under way. The thread holds the GIL, so nothing moves meanwhile. The second answer
 * comes from the Python stack, since a window may open in the middle of a call.
 */
#pragma once

#include "bpf/stacks.h"

/* What is the same in all versions. */
#define TYPE_NAME 24
#define TYPE_FLAGS 168
#define TYPE_DICTIONARY 264
#define TYPE_MRO 344
#define TYPE_VERSION 384
#define HEAP_TYPE (1 << 9)
#define DICTIONARY_KEYS 32

#define MAX_BASES 64
#define MAX_CALLER_FRAMES 256

/* Each is a hash of a class and a question, over the answer: one word, so it needs no lock. */
#define CLASS_BITS 10
#define ANSWER_BITS 2
static __u64 known_classes[1 << CLASS_BITS];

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

static __always_inline __u64 search_bases(struct python_search *search, __u64 type)
{
	__u64 mro = word_at(type + TYPE_MRO), count = word_at(mro + OBJECT_LENGTH);

	if (!count)
		return TT_CALL_UNREADABLE;
	/* The last is always `object`. From 3.14 a tuple has its hash before its items. */
	search->next = mro + (search->layout->minor >= 14 ? 32 : 24) + (count - 2) * sizeof(mro);
	search->answer = count > MAX_BASES ? TT_CALL_UNREADABLE : TT_CALL_OF_OTHER;
	bpf_loop(count > MAX_BASES ? MAX_BASES : count - 1, look_at_base, search, 0);
	return search->answer;
}

/*
 * Returns an enum tt_python_call, which is at most TT_CALL_UNPLACED. A class gets a new version
 * when it or a base changes, and no other class ever has that one, even at the same address.
 */
__noinline __u64 python_call(__u32 process, __u64 object, const struct tt_fetch *wanted)
{
	struct python_search search = { .wanted = wanted, .next = process };
	const struct tt_python *python = bpf_map_lookup_elem(&pythons, &search.next);
	__u64 type, key, known;

	if (!python || !wanted)
		return TT_CALL_UNREADABLE;
	search.layout = &python->layout;
	type = word_at(object + OBJECT_TYPE);
	key = (__u32)word_at(type + TYPE_VERSION);
	if (key)
		key = mix(mix(mix(python->salt, type),
			      key << 32 | (__u32)wanted->offsets[TT_WANTED_CLASS]),
			  wanted->offsets[TT_WANTED_MODULE])
		      << ANSWER_BITS;
	known = known_classes[key >> (64 - CLASS_BITS)] ^ key;
	if (key && known < 1 << ANSWER_BITS)
		return known;
	known = search_bases(&search, type);
	if (key && known != TT_CALL_UNREADABLE)
		known_classes[key >> (64 - CLASS_BITS)] = key | known;
	return known;
}

/* Takes TT_CALL_UNPLACED further, by the Python stack. */
__noinline __u64 place_python_call(__u32 process, const struct tt_fetch *wanted)
{
	struct python_search search = { .wanted = wanted, .next = process };
	const struct tt_python *python = bpf_map_lookup_elem(&pythons, &search.next);
	__u64 state = python ? running_state(python) : 0;

	if (!state || !wanted)
		return TT_CALL_UNPLACED;
	search.layout = &python->layout;
	search.next = innermost_frame(search.layout, state);
	search.answer = TT_CALL_OUTERMOST;
	if (search.next)
		bpf_loop(MAX_CALLER_FRAMES, look_at_frame, &search, 0);
	return search.answer;
}
