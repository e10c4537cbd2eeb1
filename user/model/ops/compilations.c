/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/compilations.h"

#include "model/placeholders.h"
#include "model/schema_macros.h"

const char *tt_compilation_name(const struct tt_compilation_row *row)
{
	if (row->sampled)
		return "(seen only by samples)";
	return *row->function ? row->function : TT_UNKNOWN_NAME;
}

/* clang-format off */
#define ROW struct tt_compilation_row
SHARED_FIELDS(compilation,
	PID,
	FIELD(function, "What was compiled, or `\"\"` if that is not known."),
	COUNT(count, "Compilations that began and ended in the window."),
	COUNT(cut, "Those that were under way at an edge of the window."),
	COUNT(failed, "Those that gave no code, as at a limit on recompilations."),
	TIME(total_ns, "The time of the first two kinds, within the window."),
	TIME(worst_ns, "The longest of them.", .flags = TT_HIGHEST),
	FIELD(sampled, "The row has the time that only samples saw. That is an estimate, and "
	      "has no counts."),
	STACK);
#undef ROW
/* clang-format on */
