/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/compiled_functions.h"

#include "base/hash.h"

#define MAX_FUNCTIONS 1024 /* of a process; the rest share the row without a name */
#define UNNAMED 0	   /* the key of a row */

static uint64_t key_of(const struct tt_map *functions, const struct tt_compile_attempt *attempt)
{
	uint64_t key = tt_mix(tt_mix(0, attempt->name), attempt->id) | 1;

	if (!attempt->name && !attempt->identified)
		return UNNAMED;
	return tt_map_count(functions) < MAX_FUNCTIONS || tt_map_find(functions, key) ? key
										      : UNNAMED;
}

struct tt_compiled_function *tt_compiled_function_find(const struct tt_map *functions,
						       const struct tt_compile_attempt *attempt)
{
	return tt_map_find(functions, key_of(functions, attempt));
}

struct tt_compiled_function *tt_compiled_function_obtain(struct tt_map *functions,
							 const struct tt_compile_attempt *attempt)
{
	uint64_t key = key_of(functions, attempt);
	struct tt_compiled_function *function = tt_map_obtain(functions, key, sizeof(*function));

	if (!function)
		return NULL;
	if (key != UNNAMED) {
		function->name = attempt->name;
		function->row.identified = attempt->identified;
	}
	function->stack = attempt->stack ?: function->stack;
	return function;
}

void tt_compiled_function_add(struct tt_compiled_function *function,
			      const struct tt_compile_attempt *attempt, uint64_t end)
{
	struct tt_compilation_row *row = &function->row;

	if (row->last_ns && attempt->begun) {
		row->longest_gap_ns = TT_MAX(row->longest_gap_ns,
					     attempt->start - TT_MIN(row->last_ns, attempt->start));
		row->most_work = TT_MAX(row->most_work,
					attempt->work - TT_MIN(function->work, attempt->work));
	}
	row->first_ns = row->first_ns ?: attempt->start;
	row->last_ns = end;
	row->total_ns += end - attempt->start;
	row->worst_ns = TT_MAX(row->worst_ns, end - attempt->start);
}

int tt_compiled_functions_merge(struct tt_map *sum, const struct tt_map *functions)
{
	tt_map_each(const struct tt_compiled_function, part, functions) {
		struct tt_compiled_function *function = tt_compiled_function_obtain(
			sum, &(struct tt_compile_attempt){ .name = part->name });

		if (!function)
			return -ENOMEM;
		function->row.count += part->row.count;
		function->row.cut += part->row.cut;
		function->row.failed += part->row.failed;
		function->row.total_ns += part->row.total_ns;
		function->row.worst_ns = TT_MAX(function->row.worst_ns, part->row.worst_ns);
	}
	return 0;
}
