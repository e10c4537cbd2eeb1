/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds each process's Python interpreter, and names the frames that are read from it. */
#pragma once

#include "base/map.h"
#include "packs/pack.h"
#include "session/stacks/frame_table.h"
#include "symbols/python_walk.h"
#include "target/mappings.h"

struct tt_python_cache {
	struct tt_frame_table *frames;
	const struct tt_catalog *catalog;
	/* If set, it is told of each code object that is dropped, so that BPF copies it again. */
	void (*forget)(void *context, uint64_t key);
	void *context;
	struct tt_names files;	    /* those that have been examined */
	struct tt_map interpreters; /* by the number of the file */
	struct tt_map codes;	    /* by key */
	size_t code_bytes;
	struct tt_map stacks; /* by a hash of the raw frames: the number of the stack */
};

/* Returns 1 if it has an interpreter. One that cannot be read is a note, not an error. */
int tt_python_cache_find(struct tt_python_cache *cache, uint32_t process, pid_t pid,
			 const tt_mappings *mappings, struct tt_python *python);

int tt_python_cache_put_code(struct tt_python_cache *cache, const struct tt_record *record);

/* Reads the frames of a thread from outside, and keeps their code. See tt_python_walk(). */
int tt_python_cache_walk(struct tt_python_cache *cache, const struct tt_python *python,
			 pid_t thread, uint64_t thread_pointer, struct tt_python_sample *sample);

/* Returns 1; or 0 for a frame that no traceback shows; or -ENOENT if its code is missing. */
int tt_python_cache_name(const struct tt_python_cache *cache, const struct tt_python_frame *frame,
			 struct tt_named_frame *named);

/* The same, but returns its flags in place of 1, and spares the search for its line. */
int tt_python_cache_flags(const struct tt_python_cache *cache, const struct tt_python_frame *frame);

/* Makes a stack of Python frames alone. */
int tt_python_cache_intern(struct tt_python_cache *cache, const struct tt_python_frame *frames,
			   size_t count, uint32_t *stack);

void tt_python_cache_clear(struct tt_python_cache *cache);
