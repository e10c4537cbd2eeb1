/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is known of a process's compiling, and the rows and metrics that are made of it. */
#pragma once

#include "analysis/core/reducer.h"
#include "analysis/ops/compiled_functions.h"

#define TT_ON_COMPILE_BEGINNINGS (TT_ON(COMPILE) | TT_ON(COMPILE_BEGIN))

struct tt_compiler {
	struct tt_compile_attempt attempt;
	uint64_t ended;	     /* its last compilation */
	uint64_t sampled_ns; /* since then, and outside the attempt */
};

struct tt_compilation {
	struct tt_interval when;
	uint64_t function;
	uint32_t tid;
};

struct tt_compiling {
	struct tt_map functions, compilers; /* the second by thread */
	TT_VECTOR(struct tt_compilation) recent;
	uint64_t sampled_ns, all_sampled_ns; /* the first is without what probes have timed */
	uint32_t sampled_stack;
	uint64_t work; /* tensors that it has allocated, outside the compiler */
	uint64_t watched_from, watched_until;
	bool sees_begins, sees_ends;
};

/* @names are those of the functions. */
void tt_compiling_report(const struct tt_compiling *state, const struct tt_process *process,
			 const struct tt_names *names, struct tt_report *report);

/* After every process's rows. @is_probed: some process had the ends of compilations probed. */
void tt_compiling_report_coverage(const struct tt_analysis *analysis, bool is_probed,
				  struct tt_report *report);

void tt_compiling_snapshot(const struct tt_compiling *state, struct tt_process_metrics *metrics);
