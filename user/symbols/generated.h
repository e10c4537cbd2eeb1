/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the rules of code that a process has generated. A confined child decodes copies of it. */
#pragma once

#include <sys/types.h>

#include "binary/unwind/rule.h"
#include "symbols/ration.h"
#include "symbols/spans.h"

/* All zeros is empty. */
struct tt_generated {
	struct tt_sandbox *decoder;
	tt_spans answers[2]; /* of instructions, and of calls */
	struct tt_ration ration;
};

struct tt_generated_question {
	pid_t pid;
	uint64_t start, end; /* of the mapping */
	uint64_t address;
	bool of_call; /* the address is that of the byte before a return address */
};

struct tt_generated_answer {
	struct tt_unwind_rule rule;
	uint64_t end; /* of the instructions that have this rule */
	uint64_t ends_call;
};

/* All zeros if the code cannot be read. */
struct tt_generated_answer tt_generated_look_up(struct tt_generated *generated,
						const struct tt_generated_question *question);

void tt_generated_clear(struct tt_generated *generated);
