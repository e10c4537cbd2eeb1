/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the walk of a Python stack is told, and what it writes after a struct tt_record. */
#pragma once

#include "bpf/records.h"

#define TT_MAX_PYTHON_FRAMES 96
#define TT_MAX_SAMPLED_PYTHON_FRAMES 192
#define TT_MAX_PYTHON_TEXT 512
#define TT_SHORT_LINE_TABLE 1024
#define TT_LONG_LINE_TABLE 32768

/* The offsets of members in CPython's structs. One that a version lacks is 0. */
struct tt_python_layout {
	__u16 minor; /* of the version */
	__u16 first_interpreter, next_interpreter;
	__u16 first_thread, thread_id;
	__u16 thread_frame, cframe_frame; /* 3.11 and 3.12 reach the frame through a _PyCFrame */
	__u16 frame_caller, frame_code, frame_instruction, frame_owner;
	__u16 code_file, code_name, code_first_line, code_lines, code_version, code_instructions;
	__u16 ascii_text, wide_text;
	__u16 thread_cframe, root_cframe, cframe_previous;
	__u16 thread_turn, thread_data_top;
	__u16 runtime_gil, interpreter_gil; /* from 3.12 each interpreter points to its GIL */
};

struct tt_python {
	__u64 runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
	__u64 salt;		  /* keeps the keys of one program apart from another's */
	struct tt_python_layout layout;
};

/* TT_RECORD_PYTHON_STACK holds these, innermost first. */
struct tt_python_frame {
	__u64 code; /* the key of a struct tt_python_code; 0 for a shim of the interpreter's */
	__s32 instruction; /* in bytes; negative before the first */
	/*
	 * 0, unless native code called this frame. Then it is the low half of an address on the C
	 * stack, in the interpreter's function that runs this frame and those before it.
	 */
	__u32 entry;
};

enum tt_python_flag {
	TT_PYTHON_HOLDS_GIL = 1 << 0,
	TT_PYTHON_SHORT = 1 << 1,    /* there is a further frame, which could not be read */
	TT_PYTHON_CUT = 1 << 2,	     /* there is a further frame, and no room for it */
	TT_PYTHON_UNPLACED = 1 << 3, /* the entries do not fit the frames */
	TT_PYTHON_TORN = 1 << 4,     /* a frame was half pushed or popped, so none counts */
};

/* What the interpreter knew of a thread, at any instruction. All zeros if there is none. */
struct tt_python_sample {
	__u64 gil;   /* the address of the GIL that it would wait for; 0 if unknown */
	__u32 turn;  /* changes with its context, and so with each callback of an event loop */
	__u16 flags; /* enum tt_python_flag */
	__u16 count;
	struct tt_python_frame frames[TT_MAX_SAMPLED_PYTHON_FRAMES];
};

#define tt_python_sample_size(count)                           \
	(__builtin_offsetof(struct tt_python_sample, frames) + \
	 (count) * sizeof(struct tt_python_frame))

/* The GIL's conditions and mutexes lie within it. Python's other locks, PyMutex too, do not. */
#define TT_GIL_SIZE 208
#define tt_python_is_gil(gil, futex) ((gil) && (__u64)(futex) - (gil) < TT_GIL_SIZE)

/* What a call of a Python object is found to be. Traces hold these numbers. */
enum tt_python_call {
	TT_CALL_OF_OTHER, /* the object is not of the wanted class */
	TT_CALL_UNREADABLE,
	TT_CALL_UNPLACED, /* it is, but the thread's frames could not be read */
	TT_CALL_INNER,
	TT_CALL_OUTERMOST,
	TT_CALL_IMPLIED, /* an outermost call that passed no probe: see implied_call.h */
};

/* The offsets of a fetch of TT_BASE_PYTHON_CALL. Those from the last on name functions. */
enum tt_wanted_name {
	TT_WANTED_CLASS,
	TT_WANTED_MODULE,
	TT_WANTED_CALLERS,
};

/* A name is hashed in pieces, since a probe has little stack. Each has zeros after its end. */
#define TT_NAME_PIECE 31
#define TT_NAME_PIECES 3

union tt_name_piece {
	char text[TT_NAME_PIECE + 1];
	__u64 words[4];
};

/* Never 0. The first piece starts from a @hash of 0. */
static inline __u32 tt_name_hash(__u64 hash, const union tt_name_piece *piece)
{
	for (int i = 0; i < 4; i++) {
		hash = (hash ^ piece->words[i]) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return (__u32)hash ?: 1;
}

struct tt_python_text {
	__u32 size;  /* in bytes; 0 if it could not be read */
	__u32 width; /* of a character */
	__u8 bytes[TT_MAX_PYTHON_TEXT];
};

/* TT_RECORD_PYTHON_CODE: a copy of a code object, made when a stack first holds it. */
struct tt_python_code {
	__u64 key;
	__u32 first_line;
	__u32 minor;
	struct tt_python_text name, file;
	__u8 lines[]; /* the line table, or its start */
};
