/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a file says of one instruction: how to leave its frame, and where it is in the source. */
#pragma once

#include "base/common.h"

#define TT_MAX_INLINED 6
#define TT_NAME_ROOM 256
#define TT_SYMBOL_ROOM 1024
#define TT_BUILD_ID_ROOM 65

enum tt_rule_base {
	TT_FROM_NOWHERE, /* it has no rule, or one of a kind that is not followed */
	TT_FROM_STACK_POINTER,
	TT_FROM_FRAME_POINTER,
	TT_FROM_SPILLED_POINTER, /* a frame that realigns the stack keeps the caller's in a slot */
	TT_AT_THREAD_START,	 /* it has no caller */
};

enum tt_frame_pointer {
	TT_FRAME_POINTER_LOST,
	TT_FRAME_POINTER_KEPT,
	TT_FRAME_POINTER_SAVED,
	TT_FRAME_POINTER_CHAINED, /* it points to the caller's */
};

/* The caller's stack pointer is base + offset. The slots count from there. */
struct tt_unwind_rule {
	uint16_t base, frame_pointer;
	int32_t offset;
	int32_t return_slot, frame_pointer_slot;
};

struct tt_description {
	struct tt_unwind_rule rule;
	uint64_t function_offset; /* where its function starts in the file, or 0 */
	char build_id[TT_BUILD_ID_ROOM];
	char symbol[TT_SYMBOL_ROOM];
	char callee[TT_NAME_ROOM]; /* if this is the last byte of a call that is bound by name */
	uint32_t count;
	struct tt_source_line {
		char function[TT_NAME_ROOM], file[512]; /* empty where unknown */
		uint32_t line;
	} lines[TT_MAX_INLINED]; /* inlined functions first */
};

/* Parses the file, so it belongs in a sandbox. */
struct tt_describer;

int tt_describer_open(int fd, bool with_lines, struct tt_describer **out);
void tt_describe(struct tt_describer *describer, uint64_t file_offset,
		 struct tt_description *description);
void tt_describer_close(struct tt_describer **describer);
