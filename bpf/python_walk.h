/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The walk of one thread's CPython frames, which must stand still meanwhile. It is compiled twice:
 * for BPF, and for user/symbols/python_walk.c, which reads a blocked thread from outside.
 * Whoever includes it defines python_read(), barrier_var() and WALK_FUNCTION, the linkage of its
 * steps.
 *
 * A probe finds the frames in order, but a tick may fall between any two stores that link one. So
 * a sample counts only if its innermost frames lead to the place where native code entered them.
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
#define THREAD_INTERPRETER 16
#define GIL_INTERVAL 0
#define GIL_HOLDER 8
#define GIL_LOCKED 16
#define FIRST_SHIM_OWNER 3
#define REFERENCE_TAGS 3ULL

/* Where glibc keeps a thread's first pthread_setspecific() values, each behind a counter. */
#define THREAD_VALUES 0x310

struct python_walk {
	struct tt_python python;
	__u64 thread_id;
	__u64 interpreter, thread, frame; /* the next of each */
	__u64 state;			  /* this thread's own, or 0 */
	__u64 cframe;			  /* before 3.13: that of the frame's entry */
	__u64 entered_from;		  /* 3.11 and 3.12: the frame that was current before it */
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
	for (int i = 0; i < DIGEST_WORDS && i * 8ULL < length; i++)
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

static __always_inline bool cframe_has_frame(const struct tt_python_layout *layout)
{
	return layout->minor == 11 || layout->minor == 12;
}

static __always_inline void take_cframe(struct python_walk *walk, __u64 cframe)
{
	const struct tt_python_layout *layout = &walk->python.layout;

	walk->cframe = cframe;
	if (cframe_has_frame(layout))
		walk->entered_from = peek(walk, peek(walk, cframe + layout->cframe_previous) +
							layout->cframe_frame);
}

/* Returns whether @state is this thread's. */
WALK_FUNCTION int python_take_state(struct python_walk *walk, __u64 state)
{
	const struct tt_python_layout *layout;

	if (!walk)
		return 0;
	layout = &walk->python.layout;
	if (peek(walk, state + layout->thread_id) != walk->thread_id)
		return 0;
	walk->state = state;
	if (layout->thread_cframe)
		take_cframe(walk, peek(walk, state + layout->thread_cframe));
	walk->frame = peek(walk, cframe_has_frame(layout) ? walk->cframe + layout->cframe_frame
							  : state + layout->thread_frame);
	/* From 3.15 a sentinel lies beneath all frames, even where there are none. */
	if (layout->minor >= 15 && !peek(walk, walk->frame + layout->frame_caller))
		walk->frame = 0;
	return 1;
}

/*
 * CPython keeps each thread's state under one pthread key, so the newest state shows where in its
 * descriptor any thread has its own. Returns false where that does not settle it, as under musl.
 */
WALK_FUNCTION int python_look_up_thread(struct python_walk *walk)
{
	const struct tt_python_layout *layout;
	__u64 newest, state;

	if (!walk)
		return 0;
	layout = &walk->python.layout;
	newest = peek(walk, walk->interpreter + layout->first_thread);
	if (!newest || peek(walk, walk->interpreter + layout->next_interpreter))
		return 0;
	load_words(walk, peek(walk, newest + layout->thread_id) + THREAD_VALUES,
		   sizeof(walk->words));
	for (int i = 1; i < DIGEST_WORDS; i += 2) {
		if (walk->words[i] != newest)
			continue;
		state = peek(walk, walk->thread_id + THREAD_VALUES + i * sizeof(state));
		return !state || (python_take_state(walk, state) && walk->frame);
	}
	return 0;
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
	python_take_state(walk, walk->thread);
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

/* The entry of the frame at @address, which has just been left. */
static __always_inline __u32 entry_of(const struct python_walk *walk, __u64 address, bool shim)
{
	const struct tt_python_layout *layout = &walk->python.layout;

	if (layout->minor >= 12 && !shim)
		return 0;
	if (cframe_has_frame(layout) && walk->frame != walk->entered_from)
		return 0;
	return (layout->thread_cframe ? walk->cframe : address) | 1;
}

/* In bytes, from the words of a frame that hold its instruction and its code. */
static __always_inline __s32 instruction_in(const struct tt_python_layout *layout, __u64 word,
					    __u64 code)
{
	if (layout->code_instructions)
		return (__s32)(word - (code & ~REFERENCE_TAGS) - layout->code_instructions);
	return (__s32)(2 * (word >> (layout->frame_instruction & 4) * 8));
}

/* Goes up one frame. Returns whether there was one that could be read. */
WALK_FUNCTION int python_step(struct python_walk *walk)
{
	const struct tt_python_layout *layout;
	__u64 address, caller, code, instruction;
	bool shim;

	if (!walk || !walk->frame)
		return 0;
	layout = &walk->python.layout;
	address = walk->frame;
	if (load_words(walk, address,
		       layout->frame_owner ? layout->frame_owner + 1
					   : layout->frame_instruction + 4))
		return 0;
	walk->found = (struct tt_python_frame){};
	caller = loaded(walk, layout->frame_caller);
	code = loaded(walk, layout->frame_code) & ~REFERENCE_TAGS;
	shim = layout->frame_owner &&
	       (loaded(walk, layout->frame_owner) >> layout->frame_owner % 8 * 8 & 0xff) >=
		       FIRST_SHIM_OWNER;
	instruction = instruction_in(layout, loaded(walk, layout->frame_instruction), code);
	if (!shim && identify_code(walk, code))
		return 0;
	walk->found.instruction = shim ? 0 : (__s32)instruction;
	walk->frame = caller;
	walk->found.entry = entry_of(walk, address, shim);
	if (walk->found.entry && layout->thread_cframe)
		take_cframe(walk, peek(walk, walk->cframe + layout->cframe_previous));
	return 1;
}

/* Readies the walk for its steps. @thread_id is what pthread_self() returns on that thread. */
static __always_inline void begin_walk(struct python_walk *walk, const struct tt_python *python,
				       __u64 thread_id)
{
	walk->python = *python;
	walk->thread_id = thread_id;
	walk->interpreter = peek(walk, python->runtime + python->layout.first_interpreter);
	walk->thread = walk->frame = walk->state = walk->cframe = 0;
	if (python_look_up_thread(walk))
		return;
	for (int i = 0; i < MAX_THREAD_STATES && !python_seek_thread(walk); i++)
		;
}

/* The address of the GIL of @interpreter, or 0 if what lies there is not like one. */
static __always_inline __u64 python_gil(const struct python_walk *walk,
					const struct tt_python *python, __u64 interpreter)
{
	const struct tt_python_layout *layout = &python->layout;
	__u64 gil = layout->runtime_gil ? python->runtime + layout->runtime_gil
					: peek(walk, interpreter + layout->interpreter_gil);
	__u64 interval = peek(walk, gil + GIL_INTERVAL);

	return interval < 1ULL << 40 && (__u32)peek(walk, gil + GIL_LOCKED) <= 1 &&
			       peek(walk, gil + GIL_HOLDER)
		       ? gil
		       : 0;
}

/* That of the main interpreter, which follows the newest in _PyRuntime. */
static __always_inline __u64 python_main_gil(const struct python_walk *walk,
					     const struct tt_python *python)
{
	return python_gil(walk, python,
			  peek(walk, python->runtime + python->layout.first_interpreter + 8));
}

/* Copies the code object of the frame that was found, unless its key is known. */
WALK_FUNCTION int python_copy_code(struct python_walk *walk);

/* In 3.11, a new entry points for a moment to whatever frame the last one at its place ran. */
static __always_inline bool is_popped(const struct python_walk *walk)
{
	__u64 member = walk->state + walk->python.layout.thread_data_top;

	return walk->python.layout.thread_data_top && walk->frame >= peek(walk, member) &&
	       walk->frame < peek(walk, member + 8);
}

/* Judges the frames of a walk that has ended. */
WALK_FUNCTION int python_judge(const struct python_walk *walk, struct tt_python_sample *sample,
			       __u32 entries)
{
	const struct tt_python_layout *layout;
	__u64 root;

	if (!walk || !sample)
		return 0;
	layout = &walk->python.layout;
	root = walk->state + layout->root_cframe;
	if (sample->count == TT_MAX_SAMPLED_PYTHON_FRAMES && walk->frame)
		return TT_PYTHON_CUT;
	if (!entries && (sample->count || walk->frame))
		return TT_PYTHON_TORN;
	if (walk->frame)
		return TT_PYTHON_SHORT;
	if (!layout->root_cframe || !sample->count || walk->cframe == root)
		return 0;
	/* 3.10 links a frame and its entry apart, so the two lists may be off by one. */
	if (layout->minor == 10)
		return TT_PYTHON_UNPLACED;
	/* A greenlet's frames begin one entry above the root. */
	return peek(walk, walk->cframe + layout->cframe_previous) == root ? 0 : TT_PYTHON_TORN;
}

/* Takes the steps of a walk that has begun. */
WALK_FUNCTION int python_sample(struct python_walk *walk, struct tt_python_sample *sample)
{
	__u32 entries = 0;
	__u64 passed = 0;

	if (!walk || !sample)
		return 0;
	sample->turn = sample->flags = sample->count = 0;
	if (!walk->state) {
		sample->gil = python_main_gil(walk, &walk->python);
		return 0;
	}
	sample->gil = python_gil(walk, &walk->python, peek(walk, walk->state + THREAD_INTERPRETER));
	sample->turn = peek(walk, walk->state + walk->python.layout.thread_turn) << 1 | 1;
	if (sample->gil && (__u32)peek(walk, sample->gil + GIL_LOCKED) &&
	    peek(walk, sample->gil + GIL_HOLDER) == walk->state)
		sample->flags = TT_PYTHON_HOLDS_GIL;
	if (is_popped(walk)) {
		sample->flags |= TT_PYTHON_TORN;
		return 0;
	}
	for (int i = 0; i < TT_MAX_SAMPLED_PYTHON_FRAMES && python_step(walk); i++) {
		python_copy_code(walk);
		sample->frames[i] = walk->found;
		sample->count = i + 1;
		entries |= walk->found.entry;
		/* A stale link may close a circle, which would pass for deep recursion. */
		if (passed && walk->frame == passed) {
			sample->flags |= TT_PYTHON_TORN;
			return 0;
		}
		if (i == TT_MAX_SAMPLED_PYTHON_FRAMES / 2)
			passed = walk->frame;
	}
	sample->flags |= python_judge(walk, sample, entries);
	return 0;
}
