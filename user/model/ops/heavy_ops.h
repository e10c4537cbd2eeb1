/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the finding slow_op needs: how fast products, convolutions and attention ran on the CPU, in
 * groups that should be equally fast. None of it is in report.json.
 */
#pragma once

#include "arch/arithmetic.h"
#include "base/vector.h"
#include "model/stack.h"

/* Calls of one group. A pace is nanoseconds for each FLOP. */
struct tt_heavy_calls {
	uint64_t count;
	double flop;
	double best_pace;
	double usual_pace; /* of all but the longest call, which may have been the first */
	/* By samples: its thread was on a CPU, and did not wait for the others of its pool. */
	uint64_t computing_ns, samples;
	struct tt_stack stack; /* at which most of them found it */
};

/* The calls of one node; or where nodes are not known, those with one tensor as an operand. */
struct tt_heavy_member {
	struct tt_heavy_calls calls;
	const char *node;      /* "" for none */
	uint32_t operand;      /* which that tensor is */
	uint32_t place;	       /* from 1, among the group's calls in a step; 0 if that varies */
	uint64_t identity;     /* of the node or the tensor, in whatever group */
	uint64_t key, follows; /* the second is that of the member that last ran before it */
};

/* One op on one type, with weights of one shape and about the same amount of work. */
struct tt_heavy_group {
	const char *op;
	const char *type;   /* that all its operands have; "" if they differ */
	const char *inputs; /* of one call, as text */
	uint64_t flop, bytes, rows, depth, width; /* of that call; see struct tt_flops */
	/* The time of the op's calls whose inputs were not read, over that of the others. */
	double unread;
	struct tt_heavy_calls calls;
	TT_VECTOR(struct tt_heavy_member) members;
};

struct tt_heavy_process {
	uint32_t pid;
	struct tt_arithmetic processor;
	/* By samples. The second is part of the first, and the third is that of the pools. */
	uint64_t running_ns, inference_ns, helping_ns;
	TT_VECTOR(struct tt_heavy_group) groups;
};
