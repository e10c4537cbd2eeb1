/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sums the compilations of one process by the function that was compiled. */
#pragma once

#include "base/map.h"
#include "model/ops/compilations.h"

struct tt_compiled_function {
	struct tt_compilation_row row; /* without its strings */
	uint32_t name, stack;
	uint64_t work; /* of the process, as its last compilation ended */
};

struct tt_compile_attempt {
	uint64_t start; /* 0 if there is none */
	uint64_t id, work, frame;
	uint32_t name, stack;
	bool begun; /* else it is known only by its tracing */
	bool identified, traced, failed;
	uint64_t sampled_ns;
	/* The span around it, as it stood before. */
	uint64_t outer_start, outer_self_ns, outer_probe_ns;
};

/* In a map of them. The first gives NULL if there is none, and the second without memory. */
struct tt_compiled_function *tt_compiled_function_find(const struct tt_map *functions,
						       const struct tt_compile_attempt *attempt);
struct tt_compiled_function *tt_compiled_function_obtain(struct tt_map *functions,
							 const struct tt_compile_attempt *attempt);

/* Adds the time of @attempt, and no count. */
void tt_compiled_function_add(struct tt_compiled_function *function,
			      const struct tt_compile_attempt *attempt, uint64_t end);

int tt_compiled_functions_merge(struct tt_map *sum, const struct tt_map *functions);
