/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The walk of one thread's CPython frames, which must stand still meanwhile. It is compiled twice:
 * for a probe, and for user/symbols/python_walk.c, which reads a blocked thread from outside.
 * Whoever includes it defines python_read(), barrier_var() and WALK_FUNCTION, the linkage of its
 * steps.
 */
#pragma once

#include "bpf/python_records.h"

#define MAX_THREAD_STATES 512
#define DIGEST_WORDS 32

/* What is the same in all versions. */
#define OBJECT_TYPE 8
#define OBJECT_LENGTH 16
#define BYTES_DATA 32
#define STRING_STATE 32
#define STRING_WIDTH(state) ((state) >> 2 & 7)
#define STRING_IS_COMPACT 0x20
#define STRING_IS_ASCII 0x40
#define NEXT_THREAD 8
#define FIRST_SHIM_OWNER 3
#define REFERENCE_TAGS 3ULL

struct python_walk {
	struct tt_python python;
	__u64 thread_id;
	__u64 interpreter, thread, frame; /* the next of each */
	struct tt_python_frame found;
	__u64 name, file, lines;
	__u32 first_line;
	__u64 words[DIGEST_WORDS];
};

/* Returns 0, or else leaves zeros. */
static __always_inline long python_read(const struct python_walk *walk, void *into, __u64 size,
					__u64 address);

/* 0 if it cannot be read. */
static __always_inline __u64 peek(const struct python_walk *walk, __u64 address)
{
	__u64 word;

	python_read(walk, &word, sizeof(word), address);
	return word;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Fills the walk's words, with zeros past @size. */
static __always_inline long load_words(struct python_walk *walk, __u64 address, __u64 size)
{
	__builtin_memset(walk->words, 0, sizeof(walk->words));
	if (size > sizeof(walk->words))
		size = sizeof(walk->words);
	barrier_var(size);
	if (size > sizeof(walk->words))
		return -1;
	return python_read(walk, walk->words, size, address);
}

static __always_inline __u64 loaded(const struct python_walk *walk, __u64 offset)
{
	return walk->words[offset / 8 % DIGEST_WORDS];
}

static __always_inline __u32 loaded_int(const struct python_walk *walk, __u64 offset)
{
	return loaded(walk, offset) >> (offset & 4) * 8;
}

/* Mixes the length of a string or of bytes, and its start, into the key. */
WALK_FUNCTION int python_digest(struct python_walk *walk, __u64 object, __u64 data)
{
	__u64 length = peek(walk, object + OBJECT_LENGTH), hash;

	if (!walk)
		return 0;
	hash = mix(walk->found.code, length);
	load_words(walk, object + data, length);
	for (int i = 0; i < DIGEST_WORDS; i++)
		hash = mix(hash, walk->words[i]);
	walk->found.code = hash;
	return 0;
}

/* Of a long one, it keeps the end. */
static __always_inline void copy_text(const struct python_walk *walk, struct tt_python_text *text,
				      __u64 string)
{
	const struct tt_python_layout *layout = &walk->python.layout;
	__u64 state = peek(walk, string + STRING_STATE);
	__u64 size = peek(walk, string + OBJECT_LENGTH) * STRING_WIDTH(state);
	__u64 end =
		string + size + (state & STRING_IS_ASCII ? layout->ascii_text : layout->wide_text);

	text->size = 0;
	text->width = STRING_WIDTH(state);
	if (size > TT_MAX_PYTHON_TEXT)
		size = TT_MAX_PYTHON_TEXT;
	barrier_var(size);
	if (size <= TT_MAX_PYTHON_TEXT && state & STRING_IS_COMPACT &&
	    !python_read(walk, text->bytes, size, end - size))
		text->size = size;
}

/* @code has @capacity bytes for a line table of @size. Returns how much of that it holds. */
static __always_inline __u64 copy_code(const struct python_walk *walk, struct tt_python_code *code,
				       __u64 size, const __u32 capacity)
{
	code->key = walk->found.code;
	code->first_line = walk->first_line;
	code->minor = walk->python.layout.minor;
	copy_text(walk, &code->name, walk->name);
	copy_text(walk, &code->file, walk->file);
	if (size > capacity)
		size = capacity;
	barrier_var(size);
	if (size > capacity || python_read(walk, code->lines, size, walk->lines + BYTES_DATA))
		return 0;
	return size;
}

/* Looks at one interpreter or thread state. Returns whether the search is over. */
WALK_FUNCTION int python_seek_thread(struct python_walk *walk)
{
	const struct tt_python_layout *layout;

	if (!walk)
		return 1;
	layout = &walk->python.layout;
	if (!walk->thread) {
		if (!walk->interpreter)
			return 1;
		walk->thread = peek(walk, walk->interpreter + layout->first_thread);
		walk->interpreter = peek(walk, walk->interpreter + layout->next_interpreter);
		return 0;
	}
	/* The state of a thread that has yet to start may bear its maker's id, but has no frame. */
	if (peek(walk, walk->thread + layout->thread_id) == walk->thread_id) {
		walk->frame = peek(walk, walk->thread + layout->thread_frame);
		if (layout->minor == 11 || layout->minor == 12)
			walk->frame = peek(walk, walk->frame + layout->cframe_frame);
		/* From 3.15 a sentinel lies beneath all frames, even where there are none. */
		if (layout->minor >= 15 && !peek(walk, walk->frame + layout->frame_caller))
			walk->frame = 0;
	}
	walk->thread = peek(walk, walk->thread + NEXT_THREAD);
	return walk->frame != 0;
}

/*
 * Addresses are reused, those of a code object and of all its parts at once. From 3.12 its version
 * tells it from its predecessor; before that, only the contents do.
 */
static __always_inline int identify_code(struct python_walk *walk, __u64 code)
{
	const struct tt_python_layout *layout = &walk->python.layout;
	__u64 version;

	if (load_words(walk, code, layout->code_lines + 8) ||
	    loaded(walk, OBJECT_TYPE) != walk->python.code_type)
		return -1;
	walk->name = loaded(walk, layout->code_name);
	walk->file = loaded(walk, layout->code_file);
	walk->lines = loaded(walk, layout->code_lines);
	walk->first_line = loaded_int(walk, layout->code_first_line);
	version = layout->code_version ? loaded_int(walk, layout->code_version) : 0;
	walk->found.code = mix(mix(walk->python.salt, code), version << 32 | walk->first_line);
	walk->found.code = mix(mix(mix(walk->found.code, walk->name), walk->file), walk->lines);
	if (!version) {
		python_digest(walk, walk->name, layout->ascii_text);
		python_digest(walk, walk->file, layout->ascii_text);
		python_digest(walk, walk->lines, BYTES_DATA);
	}
	return 0;
}

/* Goes up one frame. Returns whether there was one; a shim of the interpreter's has code 0. */
WALK_FUNCTION int python_step(struct python_walk *walk)
{
	const struct tt_python_layout *layout;
	__u64 code, owner;

	if (!walk || !walk->frame)
		return 0;
	layout = &walk->python.layout;
	if (load_words(walk, walk->frame,
		       layout->frame_owner ? layout->frame_owner + 1
					   : layout->frame_instruction + 4))
		return 0;
	walk->frame = loaded(walk, layout->frame_caller);
	walk->found = (struct tt_python_frame){};
	owner = loaded(walk, layout->frame_owner) >> layout->frame_owner % 8 * 8 & 0xff;
	if (layout->frame_owner && owner >= FIRST_SHIM_OWNER)
		return 1;
	code = loaded(walk, layout->frame_code) & ~REFERENCE_TAGS;
	if (layout->code_instructions)
		walk->found.instruction =
			loaded(walk, layout->frame_instruction) - code - layout->code_instructions;
	else
		walk->found.instruction = 2LL * (__s32)loaded_int(walk, layout->frame_instruction);
	return !identify_code(walk, code);
}

/* Readies the walk for its steps. @thread_id is what pthread_self() returns on that thread. */
static __always_inline void begin_walk(struct python_walk *walk, const struct tt_python *python,
				       __u64 thread_id)
{
	walk->python = *python;
	walk->thread_id = thread_id;
	walk->interpreter = peek(walk, python->runtime + python->layout.first_interpreter);
	walk->thread = walk->frame = 0;
	for (int i = 0; i < MAX_THREAD_STATES && !python_seek_thread(walk); i++)
		;
}
