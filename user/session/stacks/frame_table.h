/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Numbers stacks as a tree of frames, and tells the trace of each frame once. */
#pragma once

#include "session/warnings.h"
#include "symbols/unwinder.h"
#include "trace/trace.h"

#define TT_MAX_TABLE_FRAMES (1 << 19)

struct tt_frame_table {
	const struct tt_sink *sink;
	struct tt_warnings *warnings;
	bool keeps_none;		  /* every stack is 0, for a session that shows none */
	struct tt_names texts;		  /* of frames */
	struct tt_names frames;		  /* the tree: a frame's number is that of its key here */
	TT_VECTOR(uint32_t) last_callees; /* by frame: the one that was last put on top of it */
	struct tt_names modules;
	struct tt_names notes;
};

struct tt_named_frame {
	const char *function, *file;
	uint32_t line;
	uint32_t flags;	    /* enum tt_frame_flag */
	uint32_t role;	    /* enum tt_role */
	const char *module; /* the text of its TT_ITEM_MODULE, or NULL */
	uint64_t address;   /* its offset in that file */
};

struct tt_named_frame tt_name_native_frame(const struct tt_native_frame *frame);

/*
 * Puts @frames, innermost first, on top of *@stack (0 for none), and tells the trace of those that
 * are new. Once there are too many, a stack that is new becomes 0.
 */
int tt_frame_table_intern(struct tt_frame_table *table, const struct tt_named_frame *frames,
			  size_t count, uint32_t *stack);

/* Tells the user and the trace of something that limits the stacks, once for each text. */
int tt_frame_table_note(struct tt_frame_table *table, const char *text);

void tt_frame_table_clear(struct tt_frame_table *table);
