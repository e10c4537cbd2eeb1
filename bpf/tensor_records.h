/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The scripts by which BPF finds and reads the tensors of a call, and what it writes of them. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define TT_MAX_RANK 16
#define TT_MAX_INPUTS 32
#define TT_SCRIPT_ROOM 16384 /* the operations of all scripts together */
#define TT_SCRIPT_DEPTH 8
#define TT_TENSOR_WINDOW 256

/*
 * A script runs on a machine with one register, the value, and a small stack. A load that fails
 * makes the value unknown, until one of the operations from TT_DO_BEGIN on has used it up.
 */
enum tt_action {
	TT_DO_END,

	TT_DO_CONSTANT,
	TT_DO_ARGUMENT,
	TT_DO_RETURN,
	TT_DO_REGISTER, /* a word of struct pt_regs */
	TT_DO_INDEX,
	TT_DO_TENSOR, /* its address plus @number */
	TT_DO_UNKNOWN,
	TT_DO_LOAD,   /* @bits at the value plus @number */
	TT_DO_MEMBER, /* the same at the tensor plus @number */
	TT_DO_UNSIGNED,
	TT_DO_SIGNED,
	TT_DO_PUSH,
	TT_DO_JUMP, /* each jump is by @number, from the next operation */
	TT_DO_JUMP_IF_ZERO,
	TT_DO_JUMP_IF_SET,

	/* What was pushed last with the value; or, if @immediate, the value with @number. */
	TT_DO_ADD,
	TT_DO_SUBTRACT,
	TT_DO_MULTIPLY,
	TT_DO_MASK,
	TT_DO_SHIFT,
	TT_DO_EQUAL,
	TT_DO_UNEQUAL,
	TT_DO_LESS,
	TT_DO_AT_MOST,
	TT_DO_MORE,
	TT_DO_AT_LEAST,

	/* In the script of a site. */
	TT_DO_BEGIN,  /* a record, for the spec in the low half of @number and the pack in the high
		       */
	TT_DO_GUARD,  /* jumps if the value is 0 */
	TT_DO_RATION, /* the value says whether one more call may be read unasked */
	TT_DO_KEEP,   /* an argument, for the exit */
	TT_DO_RECALL, /* it there; the value says whether it was kept */
	TT_DO_COUNT,  /* begins a loop, or jumps past it */
	TT_DO_UNTIL,  /* moves its indices so that they end before the value, or jumps past it */
	TT_DO_NEXT,
	TT_DO_INPUT, /* runs the process's layout on the tensor that the value points to */
	TT_DO_OUTPUT,
	TT_DO_UNREAD, /* more inputs may follow, which cannot be found */
	TT_DO_SUBMIT,

	/* In the script of a layout. The last one ends it, as does any that finds a fault. */
	TT_DO_LAYOUT, /* names its spec */
	TT_DO_WINDOW, /* reads @number bytes at the value, for later loads to take from */
	TT_DO_PRESENT,
	TT_DO_CHECK,
	TT_DO_TYPE,
	TT_DO_RANK,
	TT_DO_ELEMENTS,
	TT_DO_DATA,
	TT_DO_ON_HOST,
	TT_DO_SIZES, /* @number has flags to add */
};

struct tt_operation {
	__u8 action;
	__u8 bits;
	__u8 immediate;
	__u8 unused;
	__s32 number;
};

/* The values of a TT_RECORD_TENSORS. It has the site and the frame of the hit that follows it. */
enum tt_tensors_value {
	TT_TENSORS_SPEC,
	TT_TENSORS_LAYOUT, /* its spec */
	TT_TENSORS_MORE,   /* some inputs were left out */
	TT_TENSORS_VALUES
};

enum tt_tensor_outcome {
	TT_TENSOR_WAS_READ,
	TT_TENSOR_WAS_NONE,
	TT_TENSOR_WAS_UNREADABLE,
	TT_TENSOR_WAS_REFUSED, /* by the layout's "ok", or for its rank */
	TT_TENSOR_WAS_UNSOUND, /* its sizes contradict the layout */
	TT_TENSOR_HAD_NO_LAYOUT,
};

enum tt_tensor_flag {
	TT_TENSOR_IS_OUTPUT = 1,
	TT_TENSOR_IS_REVERSED = 2,
	TT_TENSOR_IS_OFF_HOST = 4,
};

/* The attachment is a run of these, each followed by its sizes. */
struct tt_tensor_head {
	__u8 outcome;
	__u8 flags;
	__u16 rank;
	__u32 type;
	__u64 data;
};

struct tt_layout_key {
	__u32 process, pack;
};
