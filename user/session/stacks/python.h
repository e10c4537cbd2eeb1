/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds each process's Python interpreter, and names the frames that are read from it. */
#pragma once

#include "base/map.h"
#include "capture/capture.h"
#include "packs/pack.h"
#include "session/stacks/frame_table.h"
#include "symbols/python_walk.h"
#include "target/mappings.h"

struct tt_python_cache {
	struct tt_frame_table *frames;
	const struct tt_catalog *catalog;
	struct tt_capture *capture;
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

/* Makes a stack of a TT_RECORD_PYTHON_STACK. */
int tt_python_cache_intern(struct tt_python_cache *cache, const struct tt_record *record,
			   uint32_t *stack);

int tt_python_cache_intern_walked(struct tt_python_cache *cache,
				  const struct tt_python_stack *walked, uint32_t *stack);

void tt_python_cache_clear(struct tt_python_cache *cache);
